package index

import (
	"fmt"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
)

func manyWords(prefix string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprint(&text, prefix, n, " ")
	}
	return text.String()
}

func TestABloomFilterPassesEveryTermOfItsSegmentAndFewOthers(t *testing.T) {
	const count = 5000
	var b Builder
	b.Text(manyWords("in", count))
	b.End(&Row{Trace: trace.ID{1}}, nil)
	blocks := b.Finish("").blocks
	last := bloomFilter(blocks[len(blocks)-1])
	passed := func(prefix string) (n int) {
		analysis.Scan(manyWords(prefix, count), func(token analysis.Token) { n += boolToInt(last.mayContain(token.Term)) })
		return n
	}
	if own, others := passed("in"), passed("out"); own != count || others > count/20 {
		t.Errorf("of %d terms each, it passed %d of its own and %d others", count, own, others)
	}
}
