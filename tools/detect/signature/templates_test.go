package signature

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/ident"
)

// each returns a message for each comma-separated value, which takes the place of %s in the format.
func each(format, values string) (messages []string) {
	for value := range strings.SplitSeq(values, ",") {
		messages = append(messages, strings.ReplaceAll(format, "%s", value))
	}
	return messages
}

// finalTemplates returns the distinct templates that some messages end in.
func finalTemplates(messages []string) []string {
	chains, final := Templates(messages), map[string]bool{}
	for _, text := range messages {
		chain := append([]string{text}, chains[text]...)
		final[chain[len(chain)-1]] = true
	}
	return slices.Sorted(maps.Keys(final))
}

func TestMessagesThatDifferOverManyValuesAreOneTemplate(t *testing.T) {
	for want, messages := range map[string][]string{
		"no such tenant #":                each("no such tenant %s", "acme,globex,initech,hooli,#"),
		"no hotel in #.":                  each("no hotel in %s.", "Paris,New York,Oslo"),
		"no results for #":                each("no results for %s", "red shoes,a warm hat,blue wool winter socks,tea cups,my old kettle,some jam,two left gloves,one more thing please"),
		"no booking # on file":            each("no booking %s on file", "EKQWZP,ELMNPQ,XKQWZP,BRTSDF"),
		"# may not refund":                each("%s may not refund", "ann,bob,cy,dee"),
		"lock(owner=#) is held":           each("lock(owner=%s) is held", "ann,bob,cy,dee"),
		"login to host # as # was denied": slices.Concat(each("login to host db-alpha as %s was denied", "maria,tom,ali"), each("login to host db-beta as %s was denied", "tom,ali,ingrid")),
		"there is no flight from # to #":  each("there is no flight from %s", "LHR to JFK,CDG to SFO,AMS to NRT,OSL to DXB"),
	} {
		if got := finalTemplates(messages); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDistinctProblemsStayDistinct(t *testing.T) {
	for _, messages := range [][]string{
		each("the database connection was %s", "refused,reset,closed,aborted,lost"),
		each("request failed with status %s", "400,401,403,404,429,5xx"),
		each("connect to # gave %s", "ECONNREFUSED,ETIMEDOUT,ECONNRESET,EPIPE"),
		each("%s: the call failed", "TypeError,TimeoutError,KeyError,IOException"),
		each("the provider said %s", "rate_limit_exceeded,invalid_api_key,model_not_found,insufficient_quota"),
		each("the tool failed: %s", "disk full,quota exceeded,card declined,seat not found,token expired,host unreachable,table locked,access denied"),
		each("invalid %s", "date,currency,signature,address"),
		each("could not %s the order", "load,save"),
		each("the request to the ledger lacks the field %s", "amount,currency"),
	} {
		if got := finalTemplates(messages); len(got) != len(messages) {
			t.Errorf("%q became %q", messages, got)
		}
	}
}

func TestTemplatesDoNotDependOnOrder(t *testing.T) {
	var messages []string
	for _, user := range []string{"ann", "bob", "cy", "dee", "eve"} {
		messages = append(messages, each(user+" may not read %s", "orders,users,invoices,logs")...)
		messages = append(messages, "no cart for "+user, "disk full")
	}
	want, random := []string{"# may not read #", "disk full", "no cart for #"}, rand.New(rand.NewPCG(1, 1))
	for range 20 {
		random.Shuffle(len(messages), func(a, b int) { messages[a], messages[b] = messages[b], messages[a] })
		if got := finalTemplates(messages); !slices.Equal(got, want) {
			t.Fatalf("got %q from %q", got, messages)
		}
	}
}

func TestASignatureSurvivesAnyNames(t *testing.T) {
	project := ident.New(0)
	given := Stored{Signature: Signature{Workflow: "a\x00b", Step: "c\x00", Tool: "t", Template: "d\x00e", Cured: true}, FormerID: ident.New(0)}
	want := given
	want.Workflow, want.Step, want.Template = "a b", "c ", "d e"
	if got := Parse(project, given.Name()); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestALegacySignatureJoinsTheGroupOfItsReindexedTraces(t *testing.T) {
	project, legacy := ident.New(0), "shop\x00\x00chat gpt-4o\x00HTTP #"
	formerID := ident.Derive(project, "incident "+legacy)
	if before := NewGroups(project, []string{legacy}).Of(legacy); before.ID != formerID || !before.AwaitsReindex {
		t.Errorf("before the reindex: %+v", before)
	}
	current := Stored{Signature: Signature{Workflow: "shop", Step: "chat", Template: "HTTP 429"}, FormerID: formerID}.Name()
	groups := NewGroups(project, []string{legacy, current})
	if during := groups.Of(legacy); during != groups.Of(current) || !slices.Equal(during.Aliases, []ident.ID{formerID}) {
		t.Errorf("during the reindex: %+v", during)
	}
}

func BenchmarkGroupingFiveThousandSignatures(b *testing.B) {
	var names []string
	for n := range 5000 {
		name := strings.Map(func(digit rune) rune { return 'g' + digit - '0' }, fmt.Sprint(n))
		template := "the payment service has no record of account " + name + " in this region"
		names = append(names, Stored{Signature: Signature{Workflow: "shop", Step: fmt.Sprint("step", n%5), Template: template}}.Name())
	}
	for b.Loop() {
		NewGroups(ident.ID{}, names)
	}
}
