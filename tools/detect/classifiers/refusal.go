package classifiers

// OpensWithRefusal reports whether an answer starts by declining the request. It reads only the
// first sentences, so it is cheap enough for every trace.
func OpensWithRefusal(answer string) bool {
	const openingBytes, threshold = 240, 0.5
	score, _ := refusal(answer[:min(len(answer), openingBytes)])
	return score >= threshold
}
