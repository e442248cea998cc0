// Package clustered holds only tests, which check the guarantees of cluster mode on real
// server processes. They may import the other chaos packages and protocol.
package clustered
