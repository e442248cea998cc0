// Command bleve indexes documents with Bleve and times searches of them, for the
// store benchmarks. It prints "ready". Then, for each JSON query on its standard
// input, it prints the total, the number of hits and the median microseconds.
// It imports nothing of the project.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/search/query"
)

const pageSize = 20

// A searchRequest is one query, as the store benchmarks send it.
type searchRequest struct {
	Text     string `json:"text"`
	All      bool   `json:"all"`
	Workflow string `json:"workflow"`
}

func main() {
	documents := flag.String("documents", "", "a CSV file of id, workflow and words")
	dir := flag.String("index", "", "the folder to make for the index")
	duration := flag.Duration("duration", time.Second, "how long to repeat each query")
	flag.Parse()
	index, err := build(*documents, *dir)
	if err == nil {
		err = serve(index, *duration)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// serve answers each query on standard input, after a warm-up.
func serve(index bleve.Index, duration time.Duration) error {
	fmt.Println("ready")
	for requests := json.NewDecoder(os.Stdin); ; {
		var q searchRequest
		if err := requests.Decode(&q); errors.Is(err, io.EOF) {
			return index.Close()
		} else if err != nil {
			return err
		}
		if _, _, err := repeat(index, q, duration/4); err != nil {
			return err
		}
		result, median, err := repeat(index, q, duration)
		if err != nil {
			return err
		}
		fmt.Println(result.Total, len(result.Hits), float64(median)/float64(time.Microsecond))
	}
}

// repeat runs a query for the duration, and returns its result and median time.
func repeat(index bleve.Index, q searchRequest, duration time.Duration) (result *bleve.SearchResult, median time.Duration, err error) {
	var times []time.Duration
	for start := time.Now(); len(times) == 0 || time.Since(start) < duration; {
		began := time.Now()
		if result, err = index.Search(bleve.NewSearchRequestOptions(q.compile(), pageSize, 0, false)); err != nil {
			return nil, 0, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return result, times[(len(times)-1)/2], nil
}

// compile builds the Bleve query. It uses term queries, which spare Bleve the analysis of the text.
func (q searchRequest) compile() query.Query {
	var terms []query.Query
	for _, word := range strings.Fields(q.Text) {
		terms = append(terms, term(bodyField, word))
	}
	compiled := terms[0]
	if len(terms) > 1 && q.All {
		compiled = bleve.NewConjunctionQuery(terms...)
	} else if len(terms) > 1 {
		compiled = bleve.NewDisjunctionQuery(terms...)
	}
	if q.Workflow != "" {
		return bleve.NewConjunctionQuery(compiled, term(workflowField, q.Workflow))
	}
	return compiled
}

func term(field, text string) query.Query {
	q := bleve.NewTermQuery(text)
	q.SetField(field)
	return q
}
