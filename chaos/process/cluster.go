package process

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A Cluster is Callboard's nodes on loopback. Set Spec, and then Grow it. The caller
// must Close it. Its methods are not for concurrent use.
type Cluster struct {
	// Spec is that of a single server. Each node adds its own flags to it.
	Spec Spec
	// Advertise, if set, returns the address at which the others are to reach a node, such as that of a
	// relay to its PeerAddr.
	Advertise func(*Node) (string, error)
	// Secret is the cluster secret, which is generated if it is empty. A node keeps the one that it was
	// added with.
	Secret string
	Nodes  []*Node
	// Join is the value of each node's --join when it starts. Add appends to it.
	Join []string
}

// A Node is a Server that is a member of a cluster.
type Node struct {
	*Server
	Name string
	// PeerAddr is where it listens for the other nodes.
	PeerAddr string
}

// Grow adds some nodes, starts them together and waits until they are ready.
func (c *Cluster) Grow(ctx context.Context, count int) error {
	for range count {
		if _, err := c.Add(); err != nil {
			return err
		}
	}
	return StartNodes(ctx, c.Nodes[len(c.Nodes)-count:]...)
}

// Add makes a node and does not run it. Whenever it starts, it joins all the nodes added by then.
func (c *Cluster) Add() (node *Node, err error) {
	if c.Secret == "" {
		c.Secret = rand.Text()
	}
	node = &Node{Name: "n" + strconv.Itoa(len(c.Join)+1)}
	if node.PeerAddr, err = FreeAddr(); err != nil {
		return nil, err
	}
	flags, reached := []string{"--node", node.Name, "--cluster-listen", node.PeerAddr}, node.PeerAddr
	if c.Advertise != nil {
		if reached, err = c.Advertise(node); err != nil {
			return nil, err
		}
		flags = append(flags, "--cluster-advertise", reached)
	}
	spec := c.Spec
	spec.Env = append(slices.Clone(spec.Env), "CALLBOARD_CLUSTER_SECRET="+c.Secret)
	spec.Args = func(addr, home string) []string {
		return slices.Concat(c.Spec.Args(addr, home), flags, []string{"--join", strings.Join(c.Join, ",")})
	}
	if node.Server, err = New(spec); err != nil {
		return nil, err
	}
	c.Nodes, c.Join = append(c.Nodes, node), append(c.Join, reached)
	return node, nil
}

// StartNodes starts the nodes and waits until they are ready. It launches all before it waits for any,
// since none is ready without a majority.
func StartNodes(ctx context.Context, nodes ...*Node) error {
	for _, node := range nodes {
		if err := node.Launch(); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		if err := node.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Usage adds up what the nodes have used. All of them must be running.
func (c *Cluster) Usage() (total Usage, err error) {
	for _, node := range c.Nodes {
		usage, err := node.Usage()
		if err != nil {
			return total, err
		}
		total.CPU, total.RSS = total.CPU+usage.CPU, total.RSS+usage.RSS
	}
	return total, nil
}

// Close kills the nodes and removes their folders.
func (c *Cluster) Close() (err error) {
	for _, node := range c.Nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}
