package workspace

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
)

func TestOverlayLeasesAreBoundedForAProjectAndANodeUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		services := NewServices(Config{})
		lease := func(project, id byte, bytes int, want bool) {
			t.Helper()
			w := &Workspace{ID: ident.ID{project}, services: services}
			if got := w.LeaseOverlayMemory(trace.ID{id}, bytes, time.Now().Add(time.Minute)); got != want {
				t.Errorf("project %d, trace %d, %d bytes: got %v", project, id, bytes, got)
			}
		}
		lease(1, 1, projectOverlayBytes-1, true)
		lease(1, 1, projectOverlayBytes, true)
		lease(1, 2, 1, false)
		lease(2, 1, nodeOverlayBytes-projectOverlayBytes, true)
		lease(3, 1, 1, false)
		time.Sleep(2 * time.Minute)
		lease(3, 1, projectOverlayBytes, true)
	})
}
