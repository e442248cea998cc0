package workspace

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
)

// NeedsWork reports whether a project's workers have something to do, without
// opening it.
func (s *Services) NeedsWork(ctx context.Context, project *directory.Project) (needs bool, err error) {
	if slices.ContainsFunc(s.Directory.Alerts(project.ID), func(a *directory.Alert) bool { return a.Monitor != nil }) {
		return true, nil
	}
	err = s.Store.Read(ctx, project.ID.Slot(), func(r persistence.Reader) error {
		if needs, err = persistence.HasQueuedWork(r, project.ID); needs || err != nil {
			return err
		}
		manifest, err := index.ReadManifest(r, project.ID)
		if needs = manifest.Outdated() || !manifest.Embedded(s.Embedder.Space()); needs || err != nil {
			return err
		}
		expired, err := new(spans.Sweep).Next(ctx, r, project.ID, s.Directory.Cutoff(project.ID), 1)
		needs = len(expired) > 0
		return err
	})
	return needs, err
}
