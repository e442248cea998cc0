package workspace

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
)

// UnpricedModels returns the models of a project's indexed traces that still have no
// price, with the most called first. It does not open the project.
func (s *Services) UnpricedModels(ctx context.Context, project ident.ID) (models []index.UnpricedModel, err error) {
	err = s.Store.Read(ctx, project.Slot(), func(r persistence.Reader) error {
		manifest, err := index.ReadManifest(r, project)
		models = manifest.Unpriced
		return err
	})
	if err != nil || s.Prices == nil {
		return models, err
	}
	return slices.DeleteFunc(models, func(m index.UnpricedModel) bool {
		_, priced := s.Prices(trace.Call{Provider: m.Provider, Model: m.Model})
		return priced
	}), nil
}
