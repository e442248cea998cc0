package dispatch_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/runtime/httperror"
)

const modelProjectCap, modelOrgCap = 3, 5

// model is the rules of one organization's sessions, on a list that is kept in
// order of last request.
type model []*modelled

type modelled struct {
	client
	active, hungUp time.Time
}

// admit returns the scope of the cap that refuses a newcomer, if one does.
func (m *model) admit(key client) (scope string) {
	rivals := slices.DeleteFunc(slices.Clone(*m), func(s *modelled) bool { return s.project != key.project })
	switch {
	case len(rivals) == modelProjectCap:
		scope = "project"
	case len(*m) == modelOrgCap:
		scope, rivals = "organization", *m
	}
	for _, rival := range rivals {
		if scope != "" && !rival.hungUp.IsZero() && time.Since(rival.hungUp) >= 2*time.Second {
			m.remove(rival)
			return ""
		}
	}
	return scope
}

func (m *model) remove(s *modelled) {
	*m = slices.DeleteFunc(*m, func(other *modelled) bool { return other == s })
}

func (m *model) hear(s *modelled) {
	m.remove(s)
	s.active, s.hungUp = time.Now(), time.Time{}
	*m = append(*m, s)
}

func TestCapsYieldingAndExpiryMatchANaiveModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withFixture(t, actors.Config{ProjectSessions: modelProjectCap, OrgSessions: modelOrgCap}, func(w *fixture) {
				random, org := rand.New(rand.NewPCG(seed, 0)), w.newOrg()
				keys := []client{w.newProject(org, directory.Limits{}), w.newProject(org, directory.Limits{}), w.newProject(org, directory.Limits{})}
				var live model
				for step := range 1000 {
					if step%250 == 249 {
						w.restart()
					}
					w.pass([]time.Duration{time.Millisecond, time.Second, time.Second, time.Second, 3 * time.Minute}[random.IntN(5)])
					live = slices.DeleteFunc(live, func(s *modelled) bool { return time.Since(s.active) >= 10*time.Minute })
					if len(live) == 0 || random.IntN(2) == 0 {
						live.open(keys[random.IntN(len(keys))])
					} else {
						live.use(live[random.IntN(len(live))], random.IntN(5))
					}
					w.want(fmt.Sprint("sessions at step ", step), w.Tree.Status().Sessions, len(live))
				}
			})
		})
	}
}

func (m *model) open(key client) {
	opened, err := key.tryOpen()
	scope := ""
	if refusal, refused := errors.AsType[*httperror.Error](err); refused {
		scope = refusal.Scope
	}
	key.w.want("the cap that refused", scope, m.admit(key))
	if err == nil {
		m.hear(&modelled{client: opened})
	}
}

func (m *model) use(s *modelled, action int) {
	m.hear(s)
	switch action {
	case 0:
		s.w.ok(s.w.Delete(s.caller, s.session))
		m.remove(s)
	case 1, 2:
		_, hangUp := s.listen()
		hangUp()
		s.hungUp = time.Now()
	default:
		s.w.want("ping", s.call("ping"), "ok")
	}
}

func TestASessionWithAStreamOrACallDoesNotYield(t *testing.T) {
	withFixture(t, actors.Config{ProjectSessions: 2}, func(w *fixture) {
		key := w.newClient()
		listening, calling := key.open(), key.open()
		replaced, hangUpReplaced := listening.listen()
		listening.listen()
		w.want("the first stream is closed", w.closed[replaced], true)
		hangUpReplaced()
		_, hangUp := calling.listen()
		result := calling.start("wait")
		hangUp()
		w.pass(5 * time.Second)
		w.want("a newcomer", resultOf(key.post(initialize)), "Too many sessions")
		<-result
		w.want("once the call has ended", resultOf(key.post(initialize)), "ok")
		w.want("the listener", listening.call("ping"), "ok")
	})
}
