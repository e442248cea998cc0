package soak

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/relay"
)

// grow adds nodes to the cluster. Each advertises a relay, so all traffic between nodes passes one.
func (f *fleet) grow(ctx context.Context, count int) error {
	nodes := make([]*node, count)
	for i := range nodes {
		n := new(node)
		f.cluster.Advertise = func(member *process.Node) (_ string, err error) {
			if n.peers, err = relay.StartAmong(member.Peer, f.dialler); err != nil {
				return "", err
			}
			return n.peers.Addr(), nil
		}
		member, err := f.cluster.Add()
		if err != nil {
			return err
		}
		n.name, n.server, nodes[i] = member.Name, member.Server, n
	}
	return f.enlist(ctx, nodes...)
}

// dialler asks Linux which node has a connection's other end. Nothing else could tell: all
// nodes dial the one address that a peer advertises, and what they send is encrypted.
func (f *fleet) dialler(conn net.Conn) (*relay.Relay, error) {
	socket, err := relay.OtherEnd(conn)
	if err != nil {
		return nil, err
	}
	for _, n := range f.all() {
		if n.holds(socket) {
			return n.peers, nil
		}
	}
	return nil, errors.New("the node that dialled has gone")
}

func (n *node) holds(descriptor string) bool {
	n.launches.Lock()
	defer n.launches.Unlock()
	if !n.launched {
		return false
	}
	open, _ := n.server.Descriptors() // A server that is down has none.
	return slices.Contains(open, descriptor)
}
