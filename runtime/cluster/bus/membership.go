package bus

import (
	"context"

	"github.com/nats-io/nats-server/v2/server"
)

// Membership is the nodes that belong to the cluster, up or down.
type Membership struct {
	Size int `cbor:"1,keyasint,omitzero"`
	// Coordinator is set on the one node that JetStream has elected to place logs.
	// Only that node knows the Names.
	Coordinator bool     `cbor:"2,keyasint,omitzero"`
	Names       []string `cbor:"3,keyasint,omitzero"`
}

// Membership returns the cluster's members, as this node last heard of them.
func (b *Bus) Membership() (m Membership) {
	info, err := b.server.Jsz(nil)
	if err != nil || info.Meta == nil {
		return m
	}
	m.Size, m.Coordinator = info.Meta.Size, b.server.JetStreamIsLeader()
	if m.Coordinator {
		m.Names = []string{b.server.Name()}
		for _, peer := range info.Meta.Replicas {
			m.Names = append(m.Names, peer.Name)
		}
	}
	return m
}

// Remove takes a node out of the cluster. Any logs that it still has go to others.
func (b *Bus) Remove(ctx context.Context, node string) error {
	return callAPI(ctx, b.system, server.JSApiRemoveServer, server.JSApiMetaServerRemoveRequest{Server: node})
}

// MetadataCurrent reports whether this node has heard all that the coordinator has decided.
func (b *Bus) MetadataCurrent() bool { return b.server.JetStreamIsCurrent() }
