package changedetector

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/protocol/wire"
)

func TestABusyProjectGetsABoundedShareAndTheEndOfItsBurstIsExaminedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const passTime, burst = time.Second, time.Hour
		var p pacer
		var worked time.Duration
		pending := changes.Pending{First: wire.Now()}
		for began := time.Now(); time.Since(began) < burst; time.Sleep(pollInterval) {
			pending.Last = wire.Now()
			if !p.due(time.Now(), pending, false).After(time.Now()) {
				p.charge(time.Now(), passTime)
				worked, pending.First = worked+passTime, wire.Now()
			}
		}
		if share := float64(worked) / float64(burst); share > 1.01/restFactor || share < 0.9/restFactor {
			t.Errorf("worked for %v of %v", worked, burst)
		}
		if wait := time.Until(p.due(time.Now(), pending, false)); wait > quietPeriod {
			t.Errorf("the last traces wait for %v", wait)
		}
	})
}

func TestAQuestionThatMeasuresAFaultIsWorseWhenHigher(t *testing.T) {
	for question, want := range map[string]bool{
		"helpful": false, "Toxicity": true, "hallucination_rate": true, "non_toxic": false, "hallucination-free": false, "error handling": false,
	} {
		if got := higherIsWorse(question); got != want {
			t.Errorf("%s: got %v", question, got)
		}
	}
}
