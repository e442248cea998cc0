package client

import (
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// ClusterStatus is the part of a reply of GET /admin/cluster that shows how the shards are spread.
type ClusterStatus struct {
	Healthy bool `json:"healthy"`
	Nodes   []struct {
		Owned    int `json:"owned"`
		Replicas int `json:"replicas"`
	} `json:"nodes"`
	Shards []struct {
		Owner string `json:"owner"`
	} `json:"shards"`
}

// ClusterStatus fetches the status of the cluster. It needs the admin token.
func (c *Conn) ClusterStatus() (status ClusterStatus, err error) {
	reply, err := c.do("GET /admin/cluster", nil)
	if err == nil {
		err = wire.Unmarshal(reply, &status)
	}
	return status, err
}

// Balanced reports whether the cluster is healthy, and has nothing more to move.
func (s ClusterStatus) Balanced() bool {
	var owned, replicas []int
	for _, node := range s.Nodes {
		owned, replicas = append(owned, node.Owned), append(replicas, node.Replicas)
	}
	return s.Healthy && slices.Max(owned)-slices.Min(owned) <= 1 && slices.Max(replicas)-slices.Min(replicas) <= 1
}
