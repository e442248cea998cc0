package storesuite

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/protocol/wire"
)

// The peers run in the environment's folder, and read these files there.
const (
	// The peers run in the environment's folder, and read these files there.
	documentsFile = "documents.csv"
	rowsFile      = "rows.csv"
)

// sqliteSetup builds the FTS5 table. It holds no text, and is merged to one segment and kept in
// memory.
const sqliteSetup = `CREATE TEMP TABLE documents(id, workflow, body);
.import --csv --schema temp ` + documentsFile + ` documents
CREATE VIRTUAL TABLE words USING fts5(body, content='', tokenize='ascii');
INSERT INTO words(rowid, body) SELECT rowid, body FROM documents;
INSERT INTO words(words) VALUES('optimize');
DROP TABLE documents;
SELECT 'ready';`

const sqliteSearch = `SELECT (SELECT count(*) FROM words WHERE words MATCH '%[1]s'), ` +
	`(SELECT count(*) FROM (SELECT rowid FROM words WHERE words MATCH '%[1]s' ORDER BY rank LIMIT %[2]d));`

func (s *Suite) searchSQLite(ctx context.Context, d *dataset, q query) (bench.Sample, error) {
	repl, err := s.sqliteIndex.get(func() (*process.REPL, error) {
		if err := s.writeDocuments(d); err != nil {
			return nil, err
		}
		return s.startREPL(ctx, sqliteSetup, s.SQLite, "-init", os.DevNull, "-batch", "-bail", "-csv")
	})
	if err != nil {
		return bench.Sample{}, err
	}
	statement, want := fmt.Sprintf(sqliteSearch, q.Text, pageSize), fmt.Sprintf("%d,%d", q.total, min(q.total, pageSize))
	return bench.Latency(ctx, func() error { return expect(repl, statement, want) }, s.QueryTime)
}

// searchBleve measures a query in Bleve. The peer times itself, so that the pipe to it is not counted.
func (s *Suite) searchBleve(ctx context.Context, d *dataset, q query) (sample bench.Sample, err error) {
	repl, err := s.bleveIndex.get(func() (*process.REPL, error) {
		fmt.Fprintln(s.Progress, "Building Bleve and its index.")
		binary, err := s.env.Build(ctx, "chaos/peers/bleve")
		if err := errors.Join(err, s.writeDocuments(d)); err != nil {
			return nil, err
		}
		return s.startREPL(ctx, "", binary, "-documents", documentsFile, "-index", "bleve-index", "-duration", s.QueryTime.String())
	})
	if err != nil {
		return sample, err
	}
	encoded, err := wire.Marshal(q)
	if err != nil {
		return sample, err
	}
	answer, err := repl.Eval(string(encoded))
	if err != nil {
		return sample, err
	}
	var total, hits int
	if _, err := fmt.Sscan(answer, &total, &hits, &sample.Value); err != nil {
		return sample, fmt.Errorf("read the answer %q: %w", answer, err)
	}
	return sample, q.check(total, hits)
}

func (s *Suite) writeDocuments(d *dataset) error {
	return s.writeCSV(documentsFile, len(d.traces), func(n int) []string {
		return []string{d.traces[n].ID.String(), d.traces[n].Workflow, d.texts[n]}
	})
}

func (s *Suite) writeCSV(name string, count int, row func(n int) []string) error {
	file, err := os.Create(filepath.Join(s.env.Dir, name))
	if err != nil {
		return err
	}
	out := csv.NewWriter(file)
	for n := 0; n < count && err == nil; n++ {
		err = out.Write(row(n))
	}
	out.Flush()
	return errors.Join(out.Error(), file.Close())
}
