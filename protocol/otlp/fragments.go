package otlp

import "math/rand/v2"

// Fragment is a range of an uncompressed chunk that other traces may have too: a span's
// name, an attribute, an attribute's key, or a part of a long value.
type Fragment struct{ From, To int }

const (
	// MinFragment is the length of the shortest Fragment.
	MinFragment = 8
	// A longer field than maxWholeField is cut into parts, of about 200 bytes on average.
	maxWholeField    = 512
	minPart, maxPart = 64, 2048
	boundaryBits     = 7
)

// AppendFragments appends the fragments of an uncompressed chunk's Data, in order of their
// starts. A fragment is followed by those inside it, which are worth trying if it is unique.
func AppendFragments(fragments []Fragment, plain []byte) []Fragment {
	f := fragmenter{data: plain, fragments: fragments}
	f.group(Fragment{0, len(plain)}, requestResources, groupMembers)
	return f.fragments
}

// fragmenter walks the messages of a chunk. Each is given as its range of data.
type fragmenter struct {
	data      []byte
	fragments []Fragment
}

// fields returns a reader of a message whose offsets are those of the whole chunk.
func (f *fragmenter) fields(message Fragment) reader {
	return reader{data: f.data[:message.To], to: message.From}
}

func (f *fragmenter) add(from, to int) {
	if to-from >= MinFragment {
		f.fragments = append(f.fragments, Fragment{from, to})
	}
}

// group follows the path of tags down to the records, and adds the resources and scopes on
// the way.
func (f *fragmenter) group(message Fragment, path ...tag) {
	for r, start := f.fields(message), message.From; r.next(); start = r.to {
		payload := Fragment{r.from, r.to}
		switch {
		case len(path) > 0 && r.tag == path[0]:
			f.group(payload, path[1:]...)
		case r.tag == groupMembers:
			f.record(payload, spanAttrs, spanName, spanEvents, spanStatus, spanPrefixRef)
		case r.tag == groupLogs:
			f.record(payload, logAttrs, logBody)
		case r.to-start <= maxWholeField:
			f.add(start, r.to)
			fallthrough
		default:
			f.record(payload, resourceAttrs)
		}
	}
}

// record adds a message's attributes, and its fields with the other tags. Ids and times are
// left out, since no other trace has them.
func (f *fragmenter) record(message Fragment, attrs tag, others ...tag) {
	for r, start := f.fields(message), message.From; r.next(); start = r.to {
		if r.tag == attrs {
			f.attr(start, Fragment{r.from, r.to})
			continue
		}
		for _, other := range others {
			if r.tag == other {
				f.text(start, r.to)
			}
		}
	}
}

// attr adds the attribute whose field begins at start, and then its key and its value.
func (f *fragmenter) attr(start int, attr Fragment) {
	if attr.To-start <= maxWholeField {
		f.add(start, attr.To)
	}
	key := f.fields(attr)
	if !key.next() || key.to == attr.To {
		return
	}
	f.add(attr.From, key.to+1) // With the value's tag, which is always the same.
	if _, text, ok := textAttr(f.data[attr.From:attr.To]); ok {
		f.text(attr.To-len(text), attr.To)
	} else {
		f.text(key.to+1, attr.To)
	}
}

// text adds a range whole if it is short, and otherwise in parts. It cuts by content, so a
// prompt has the same parts wherever it stands in a longer value.
func (f *fragmenter) text(from, to int) {
	if to-from <= maxWholeField {
		f.add(from, to)
		return
	}
	for from < to {
		end := from + nextBoundary(f.data[from:min(from+maxPart, to)])
		f.add(from, end)
		from = end
	}
}

// gear holds the random value of each byte for the rolling hash. It is not part of the
// stored format.
var gear = func() (table [256]uint32) {
	random := rand.NewPCG(1, 1)
	for n := range table {
		table[n] = uint32(random.Uint64())
	}
	return table
}()

// nextBoundary returns the length of the first part of text. It is content-defined chunking
// with a Gear hash, which depends on the last 32 bytes.
func nextBoundary(text []byte) int {
	var hash uint32
	for at := minPart - 32; at < len(text); at++ {
		hash = hash<<1 + gear[text[at]]
		if hash>>(32-boundaryBits) == 0 && at >= minPart {
			return at
		}
	}
	return len(text)
}
