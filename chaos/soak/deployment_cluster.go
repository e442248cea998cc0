package soak

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/relay"
)

// addClusterNodes adds nodes to the cluster. Each advertises a relay, so all traffic between nodes passes one.
func (f *deployment) addClusterNodes(ctx context.Context, count int) error {
	nodes := make([]*node, count)
	for i := range nodes {
		n := new(node)
		f.cluster.Advertise = func(member *process.Node) (_ string, err error) {
			if n.peerRelay, err = relay.StartForPeers(member.PeerAddr, f.dialerRelay); err != nil {
				return "", err
			}
			return n.peerRelay.Addr(), nil
		}
		member, err := f.cluster.Add()
		if err != nil {
			return err
		}
		n.name, n.server, nodes[i] = member.Name, member.Server, n
	}
	return f.launchNodes(ctx, nodes...)
}

// dialerRelay returns the peer relay of the node that made a connection. It asks Linux who holds the
// other end, because all nodes dial the one address that a peer advertises, and what they send is
// encrypted.
func (f *deployment) dialerRelay(conn net.Conn) (*relay.Relay, error) {
	socket, err := relay.RemoteSocket(conn)
	if err != nil {
		return nil, err
	}
	for _, n := range f.allNodes() {
		if n.hasDescriptor(socket) {
			return n.peerRelay, nil
		}
	}
	return nil, errors.New("the node that dialled has gone")
}

// hasDescriptor reports whether the node's process has a file or socket of that name open.
func (n *node) hasDescriptor(descriptor string) bool {
	n.launchMu.Lock()
	defer n.launchMu.Unlock()
	if !n.launched {
		return false
	}
	open, _ := n.server.Descriptors() // A server that is down has none.
	return slices.Contains(open, descriptor)
}
