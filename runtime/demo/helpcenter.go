package demo

import (
	"fmt"
	"slices"

	"github.com/callboard/callboard/protocol/trace"
)

type article struct{ collection, slug, question, text string }

var articles = []article{
	{"policies", "returns", "How long do I have to send something back?", "Unused gear can be returned within 60 days of delivery, and return shipping is free."},
	{"policies", "shipping-abroad", "Do you ship to Canada?", "We ship to Canada and the European Union. Duties are collected at checkout."},
	{"policies", "price-match", "My jacket went on sale right after I bought it. Can you match the price?", "If a price drops within 14 days of your purchase, we refund the difference."},
	{"care", "down", "What's the right way to wash a down sleeping bag?", "Wash down in a front loader with a mild soap, then tumble dry on low with a few tennis balls."},
	{"care", "waterproofing", "Water soaks into my rain shell now. Can I fix that?", "Wash the shell, spray on a water repellent while it is damp, and dry it with gentle heat."},
	{"care", "tent-storage", "How should I store a tent over the winter?", "Dry the tent completely, and keep it loosely packed in a cool, dark place to prevent mildew."},
	{"sizing", "shoes", "Do your trail shoes run small?", "Our trail shoes fit snugly, so most runners go up half a size."},
	{"sizing", "packs", "¿Cómo elijo la talla de mi mochila?", "Mida el torso desde la base del cuello hasta la cadera y compárelo con la tabla de tallas."},
}

// warrantyArticles were dropped from the index three days ago.
var warrantyArticles = []article{
	{"warranty", "poles", "Is a broken tent pole covered by the warranty?", "Tent poles are covered for life, and we send a replacement free of charge."},
	{"warranty", "claims", "The zipper on my sleeping bag split. How do I make a warranty claim?", "Send a photo and your order number from the repairs page."},
	{"warranty", "electronics", "How long is the warranty on a headlamp?", "Headlamps and other electronics are covered for three years."},
}

// helpCenter simulates answering a question from articles. Retrieval has stopped finding
// anything in one collection.
func helpCenter(r *traceBuilder) {
	r.entry, r.version, r.tags = codeAt("help_center/pipeline.py", "answer_question", 24), "0.9.4", []string{"rag"}
	a := r.agent(pick(r, flash, gpt4oMini), codeAt("help_center/synthesis.py", "write_answer", 41),
		"Answer the customer's question from the help center articles given to you. If they do not cover it, say so.")
	wanted := pick(r, articles...)
	if r.every(3, 2) {
		wanted = pick(r, warrantyArticles...)
	}
	r.addMessage("user", wanted.question)
	r.addSpan(spanSpec{
		kind: trace.Embedding, name: "embed_question", code: codeAt("help_center/retrieval.py", "embed_question", 15),
		input: wanted.question, duration: r.millis(60, 180), attrs: object{"embedding.model_name": "text-embedding-3-small"},
	})

	documents := retrieve(r, wanted)
	if len(documents) == 0 {
		a.answer("I'm sorry, I couldn't find anything about that in the help center, so I am unable to answer your question.")
		return
	}
	r.addMessage("system", "Articles: "+encode(documents))
	a.answer("%s", wanted.text)
}

// retrieve finds the articles of the wanted one's collection.
func retrieve(r *traceBuilder, wanted article) (documents []string) {
	attrs, indexed := object{"db.collection.name": wanted.collection}, articles
	if r.age > 3*day {
		indexed = slices.Concat(articles, warrantyArticles)
	}
	for _, found := range indexed {
		if found.collection != wanted.collection {
			continue
		}
		score := r.between(35, 60)
		if found == wanted {
			score = r.between(80, 95)
		}
		prefix := fmt.Sprintf("retrieval.documents.%d.document.", len(documents))
		attrs[prefix+"id"], attrs[prefix+"content"], attrs[prefix+"score"] = found.slug, found.text, float64(score)/100
		documents = append(documents, found.text)
	}
	r.addSpan(spanSpec{
		kind: trace.Retriever, name: "search_articles", code: codeAt("help_center/retrieval.py", "search_articles", 38),
		input:  encode(object{"query": wanted.question, "collection": wanted.collection, "top_k": 3}),
		output: encode(documents), duration: r.millis(30, 240), attrs: attrs,
	})
	return documents
}
