package directory

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// The model applies the retention in force after every step, and keeps the latest cutoff.
// A restart never closes the old directory first, so it stands for a crash or a failover.
func TestTheCutoffIsTheLatestThatAnyRetentionReached(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			ctx, store := context.Background(), must(persistence.OpenInMemory())
			defer store.Close()
			retentions := rapid.SampledFrom([]time.Duration{0, time.Second, 10 * time.Second, 30 * day})
			var d *Directory
			var flag time.Duration
			restart := func(t *rapid.T) {
				d, flag = must(OpenShards(store, []ident.Shard{0})), retentions.Draw(t, "flag")
				if err := d.SetDefaultRetention(ctx, flag); err != nil {
					t.Fatal(err)
				}
			}
			restart(t)
			org := must(d.CreateOrg(ctx, Org{Name: "acme"}))
			id := must(d.CreateProject(ctx, Project{Org: org.ID, Name: "shop"})).ID
			update := func(change func(*Project)) {
				must(d.UpdateProject(ctx, id, func(p *Project) error { change(p); return nil }))
			}
			want := wire.Earliest
			t.Repeat(map[string]func(*rapid.T){
				"restart": restart,
				"wait": func(t *rapid.T) {
					time.Sleep(time.Duration(rapid.Int64Range(1, int64(20*time.Second)).Draw(t, "wait")))
				},
				"override": func(t *rapid.T) { update(func(p *Project) { p.Retention = new(Duration(retentions.Draw(t, "own"))) }) },
				"inherit":  func(*rapid.T) { update(func(p *Project) { p.Retention = nil }) },
				"rename":   func(*rapid.T) { update(func(p *Project) { p.Name, p.Expiry = "store", Expiry{} }) },
				"": func(t *rapid.T) {
					retention := flag
					if project, _ := d.Project(id); project.Retention != nil {
						retention = time.Duration(*project.Retention)
					}
					if retention > 0 {
						want = max(want, wire.Now().Add(-retention))
					}
					if got := d.Cutoff(id); got != want {
						t.Fatalf("the cutoff is %d, want %d", got, want)
					}
				},
			})
		})
	})
}

// committerFunc runs in place of a commit.
type committerFunc func() error

func (f committerFunc) Commit(context.Context, ident.Shard, *persistence.Batch) error { return f() }

func TestNothingExpiresWhileARetentionIsBeingChanged(t *testing.T) {
	for name, outcome := range map[string]error{"committed": nil, "refused": persistence.ErrFenced} {
		synctest.Test(t, func(t *testing.T) {
			ctx, store := t.Context(), must(persistence.OpenInMemory())
			defer store.Close()
			d := must(Open(store))
			org := must(d.CreateOrg(ctx, Org{Name: "acme"}))
			id := must(d.CreateProject(ctx, Project{Org: org.ID, Name: "shop", Retention: new(Duration(time.Hour))})).ID
			var during wire.Time
			d = must(Open(store.WithCommitter(committerFunc(func() error {
				time.Sleep(time.Second)
				during = d.Cutoff(id)
				return outcome
			}), nil)))
			_, err := d.UpdateProject(ctx, id, func(p *Project) error { p.Retention = nil; return nil })
			want := during
			if err != nil {
				want = wire.Now().Add(-time.Hour)
			}
			if got := d.Cutoff(id); got != want || (err == nil) != (outcome == nil) {
				t.Errorf("%s: the cutoff is %s, want %s; error %v", name, got, want, err)
			}
		})
	}
}

func TestACutoffFromAWrongClockExpiresNothing(t *testing.T) {
	now := wire.Now()
	project := Project{Expiry: Expiry{MinCutoff: int64(now.Add(day))}}
	if got := project.cutoff(now); got != wire.Earliest {
		t.Errorf("the cutoff is %s", got)
	}
}
