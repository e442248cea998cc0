package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/render"
)

type clusterCommands struct {
	adminFlags

	Status clusterStatusCommand `cmd:"" help:"Show the nodes, the shards' owners and the replicas' lag." example:"cluster status --shards"`
	Remove clusterRemoveCommand `cmd:"" help:"Move a node's replicas to the others, and take it out of the cluster." example:"cluster remove node-d"`
}

type clusterStatusCommand struct {
	Shards bool `env:"-" help:"List every shard too."`
}

func (c clusterStatusCommand) Run(ctx context.Context, admin *adminClient) error {
	status, err := admin.Cluster(ctx)
	if err != nil {
		return err
	}
	if admin.JSON {
		return admin.print(render.JSON(status))
	}
	text := render.Outline(status.Get("{healthy}")) + "\n" + tableOf(status.Get("nodes"), "name", "state", "coordinator", "owned", "replicas", "lag", "free_bytes", "disk_low")
	if c.Shards {
		shards := status.Get("shards.#.{shard,owner,epoch,replicas:replicas.#.node,lag:replicas.#.lag}")
		text += "\n" + tableOf(shards, "shard", "owner", "epoch", "replicas", "lag")
	}
	return admin.print(text)
}

// tableOf formats the given keys of a list of objects as a table.
func tableOf(list gjson.Result, keys ...string) string {
	var rows [][]string
	for _, item := range list.Array() {
		var row []string
		for _, key := range keys {
			row = append(row, render.Cell(item.Get(key)))
		}
		rows = append(rows, row)
	}
	return render.Table(keys, rows)
}

type clusterRemoveCommand struct {
	Node string `arg:"" help:"The node's name."`
}

// Run starts the node's removal and polls until it is done. The cluster does the work, so the
// command is safe to interrupt.
func (c clusterRemoveCommand) Run(ctx context.Context, admin *adminClient) error {
	if err := admin.RemoveNode(ctx, c.Node); err != nil {
		return err
	}
	for left, isSelf := int64(-1), false; ; {
		status, err := admin.Cluster(ctx)
		nodes := status.Get("nodes").Array()
		at := slices.IndexFunc(nodes, func(node gjson.Result) bool { return node.Get("name").Str == c.Node })
		// A node stops once it is removed, so if it was the one answering, none is now.
		if err == nil && at < 0 && status.Get("healthy").Bool() || isSelf && errors.Is(err, syscall.ECONNREFUSED) {
			return admin.print(fmt.Sprintf("Removed %s. Its data directory may be deleted.\n", render.Safe(c.Node)))
		}
		if err != nil && !isSelf {
			return err
		}
		if at >= 0 && nodes[at].Get("replicas").Int() != left {
			left, isSelf = nodes[at].Get("replicas").Int(), status.Get("node").Str == c.Node
			fmt.Fprintf(admin.Err, "%s has %d replicas left\n", render.Safe(c.Node), left)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
}
