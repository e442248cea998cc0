package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// A profile is the tools that a peer lists, and the text that each of them returns. Both are
// Callboard's, so that a peer's replies are the same size.
type profile struct {
	Tools  []tool `json:"tools"`
	Answer string `json:"answer"`
}

// A tool is one entry of tools/list. Its schema stays JSON text, which spares an SDK from walking a
// tree of maps for each request.
type tool struct {
	Name        string          `json:"name"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations json.RawMessage `json:"annotations"`
}

func readProfile(path string) (profile, error) {
	var read profile
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if err != nil {
		return profile{}, fmt.Errorf("read the profile: %w", err)
	}
	return read, nil
}
