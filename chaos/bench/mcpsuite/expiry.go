package mcpsuite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
)

const pollInterval = 100 * time.Millisecond

// idleTimeout returns an idle timeout that is long enough for all --crowd sessions to open first.
func (s *Suite) idleTimeout() time.Duration {
	return 5*time.Second + time.Duration(s.Crowd)*100*time.Microsecond
}

// crowdExpiry opens --crowd sessions, and polls their count until all have expired. The sample is the
// longest that one was seen to outlive its idle timeout. A session that ends early is an error.
func (s *Suite) crowdExpiry(ctx context.Context, server *subject) (bench.Sample, error) {
	earliest, latest, err := s.openTimed(ctx, server)
	if err != nil {
		return bench.Sample{}, err
	}
	admin, err := server.admin.Dial()
	if err != nil {
		return bench.Sample{}, err
	}
	defer admin.Close()
	var overdue time.Duration
	for counts := time.Tick(pollInterval); overdue < time.Minute; <-counts {
		asked := time.Now()
		open, err := countSessions(admin)
		switch ended := s.Crowd - open; {
		case err != nil || ctx.Err() != nil:
			return bench.Sample{}, cmp.Or(ctx.Err(), err)
		case ended > 0 && time.Now().Before(earliest[ended-1]):
			return bench.Sample{}, fmt.Errorf("%d sessions have ended, which is more than were due", ended)
		case open == 0:
			return bench.Sample{Value: float64(overdue.Milliseconds())}, nil
		default:
			overdue = max(overdue, asked.Sub(latest[ended]))
		}
	}
	return bench.Sample{}, errors.New("sessions are open a minute after their idle timeout")
}

// openTimed opens --crowd sessions. It returns, in sorted order, the earliest and latest times at
// which each is due to expire.
func (s *Suite) openTimed(ctx context.Context, server *subject) (earliest, latest []time.Time, err error) {
	groups, err := s.createCrowdTenants(ctx, server)
	if err != nil {
		return nil, nil, err
	}
	var mutex sync.Mutex
	err = s.forEachGroup(ctx, groups, func(opener *client.SessionOpener, sessions *sessionGroup) error {
		for range sessions.size {
			began := time.Now()
			if _, err := opener.Open(); err != nil {
				return err
			}
			mutex.Lock()
			earliest, latest = append(earliest, began.Add(s.idleTimeout())), append(latest, time.Now().Add(s.idleTimeout()))
			mutex.Unlock()
		}
		return nil
	})
	slices.SortFunc(earliest, time.Time.Compare)
	return earliest, latest, err
}

// countSessions reads the number of open sessions from /metrics.
func countSessions(admin *client.Conn) (int, error) {
	metrics, err := admin.Do("GET /metrics", nil)
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(metrics, []byte("\ncallboard_sessions "))
	figure, _, _ := bytes.Cut(rest, []byte("\n"))
	count, err := strconv.ParseFloat(string(figure), 64)
	return int(count), err
}
