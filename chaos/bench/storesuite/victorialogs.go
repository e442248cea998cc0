package storesuite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
)

const victoriaLogsPackage = "github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs@v1.52.2"

// victoriaLogsSpec runs VictoriaLogs with its default settings, except that it accepts old records and
// records with many attributes, which it would otherwise drop.
func victoriaLogsSpec(binary string) process.Spec {
	return process.Spec{
		Binary: binary, ReadyStatus: http.StatusBadRequest,
		Args: func(addr, home string) []string {
			return []string{"-httpListenAddr", addr, "-storageDataPath", process.DataIn(home), "-retentionPeriod=100y", "-insert.maxFieldsPerLine=2000"}
		},
	}
}

// ingestIntoVictoriaLogs starts VictoriaLogs, sends it a data set as log records, and times that up to the
// end of a flush. If atRest is set, it also waits for the merges, and measures memory and disk.
func (s *Suite) ingestIntoVictoriaLogs(ctx context.Context, d *dataset, atRest bool) (in ingestStats, err error) {
	logs, err := d.logs.get(func() (*workload.Spool, error) {
		logs, err := d.spool.AsLogs(ctx, s.env.Dir)
		if err == nil {
			s.closers = append(s.closers, logs)
		}
		return logs, err
	})
	if err != nil {
		return in, err
	}
	server, err := process.Start(ctx, victoriaLogsSpec(s.VictoriaLogs))
	if err != nil {
		return in, err
	}
	defer func() { err = errors.Join(server.WithLogTail(err), server.Close()) }()
	endpoint := client.Endpoint{Addr: server.Addr}
	flush := func(context.Context) error {
		_, err := requestOnce(endpoint, "POST /internal/force_flush")
		return err
	}
	if in, err = sendSpool(ctx, server, endpoint, logs, sendLogs, flush); err != nil {
		return in, err
	}
	in.sent = d.ingestStats.sent // Both servers' disk is a share of the same bytes.
	if atRest {
		if in.peakRSS, err = s.peakAtRest(ctx, server); err != nil {
			return in, err
		}
	}
	if err := checkRecordCount(endpoint, in.spans); err != nil || !atRest {
		return in, err
	}
	if err := server.Stop(); err != nil {
		return in, err
	}
	in.stored, err = server.DataBytes()
	return in, err
}

func sendLogs(_ context.Context, conn *client.Conn, body []byte) error {
	_, err := conn.Do("POST /insert/opentelemetry/v1/logs", body, "Content-Type: "+client.Protobuf)
	return err
}

// requestOnce makes a request with no body on a connection of its own, since VictoriaLogs soon
// closes an idle one.
func requestOnce(endpoint client.Endpoint, route string) ([]byte, error) {
	conn, err := endpoint.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(route, nil)
}

// checkRecordCount fails unless VictoriaLogs finds as many records as it was sent.
func checkRecordCount(endpoint client.Endpoint, sent int) error {
	answer, err := requestOnce(endpoint, "GET /select/logsql/query?query="+url.QueryEscape("* | count() records"))
	if found := gjson.GetBytes(answer, "records").Int(); err == nil && found != int64(sent) {
		return fmt.Errorf("VictoriaLogs finds %d of %d records", found, sent)
	}
	return err
}
