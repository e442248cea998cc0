package trace

import "sync/atomic"

// maxMemos is the most Memos that the program may declare.
const maxMemos = 20

var declaredMemos atomic.Int32

// memoSlots holds a span's value for each Memo. The revisions of a growing trace share it for
// as long as the span is unchanged.
type memoSlots [maxMemos]atomic.Value

// Memo memoizes one function of a span, so that a growing trace pays for it once for each span,
// and not once for each revision. It is safe for concurrent use.
//
// The function may depend on the span's record, logs, Kind, Input, Output, Error, Model and Tool,
// and on nothing else. Its results are shared, so they must not be changed.
type Memo[V any] struct{ slot int32 }

// NewMemo returns a Memo, for a package-level variable.
func NewMemo[V any]() Memo[V] {
	count := declaredMemos.Add(1)
	if count > maxMemos {
		panic("trace: raise maxMemos")
	}
	return Memo[V]{count - 1}
}

// Of returns the span's value. It calls compute if the span has none yet, or is not Memoized.
func (m Memo[V]) Of(s *Span, compute func() V) V {
	if s.memos == nil {
		return compute()
	}
	value, known := s.memos[m.slot].Load().(V)
	if !known {
		value = compute()
		s.memos[m.slot].Store(value)
	}
	return value
}

// Memoized reports whether a Memo keeps its value for the span, as it does in a trace that an
// Assembler made.
func (s *Span) Memoized() bool { return s.memos != nil }
