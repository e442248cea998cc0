package embedding

import (
	"math"

	"github.com/callboard/callboard/persistence/index"
)

// quantize scales finite values to signed bytes, and keeps their direction. If they are all
// zero, the vector is empty.
func quantize(values []float32) index.Vector {
	var largest float64
	for _, value := range values {
		if size := math.Abs(float64(value)); size > largest {
			largest = size
		}
	}
	if largest == 0 {
		return index.Vector{}
	}
	vector, scale := make(index.Vector, len(values)), math.MaxInt8/largest
	for n, value := range values {
		vector[n] = byte(int8(math.RoundToEven(float64(value) * scale)))
	}
	return vector
}
