package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const statelessRevision = "2026-07-28"

// mountGoSDK serves the profile with the official Go SDK.
func mountGoSDK(mux *http.ServeMux, served profile) error {
	answer := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: served.Answer}}}, nil
	}
	core := mcp.NewServer(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil)
	for _, listed := range served.Tools {
		declared := &mcp.Tool{Name: listed.Name, Title: listed.Title, Description: listed.Description, InputSchema: listed.InputSchema}
		if err := json.Unmarshal(listed.Annotations, &declared.Annotations); err != nil {
			return fmt.Errorf("annotations of %s: %w", listed.Name, err)
		}
		core.AddTool(declared, answer)
	}
	pick := func(*http.Request) *mcp.Server { return core }

	// One handler of this SDK serves either sessions or the stateless revision.
	classic := mcp.NewStreamableHTTPHandler(pick, nil)
	stateless := mcp.NewStreamableHTTPHandler(pick, &mcp.StreamableHTTPOptions{Stateless: true})
	mux.HandleFunc(streamablePath, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") == statelessRevision {
			stateless.ServeHTTP(w, r)
			return
		}
		classic.ServeHTTP(w, r)
	})
	mux.Handle(ssePath, mcp.NewSSEHandler(pick, nil))
	return nil
}
