package index

import "encoding/binary"

// dotProduct computes the dot product of one vector with many others. One multiplication
// covers two dimensions: the upper half of (a + b·2³²)(d + c·2³²) is ac + bd. It is exact
// while the sums fit in those halves, which is for 65,000 dimensions.
type dotProduct struct {
	// groups holds the vector in groups of eight dimensions. In each, dimension n is paired
	// with n+4.
	groups [][4]uint64
	tail   Vector
	// bias is what each sum is too high by, because the other vector's bytes are read as
	// unsigned.
	bias int
}

func newDotProduct(vector Vector) (m dotProduct) {
	for ; len(vector) >= 8; vector = vector[8:] {
		var group [4]uint64
		for n := range group {
			upper, lower := int64(int8(vector[n])), int64(int8(vector[n+4]))
			group[n] = uint64(upper<<32 + lower)
			m.bias += 128 * int(upper+lower)
		}
		m.groups = append(m.groups, group)
	}
	m.tail = vector
	return m
}

// with returns the dot product with another vector of the same length.
func (m *dotProduct) with(other Vector) int {
	const signs, pair = 0x8080808080808080, 0xff000000ff
	sum := uint64(1 << 31) // So that a negative lower half borrows nothing.
	for n := range m.groups {
		group, eight := &m.groups[n], binary.LittleEndian.Uint64(other[8*n:8*n+8])^signs
		sum += (eight&pair)*group[0] + (eight>>8&pair)*group[1] + (eight>>16&pair)*group[2] + (eight>>24&pair)*group[3]
	}
	product := int(int32(sum>>32) - int32(m.bias))
	for n, value := range other[8*len(m.groups):] {
		product += int(int8(value)) * int(int8(m.tail[n]))
	}
	return product
}
