package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// mountMCPGo serves the profile with mcp-go.
func mountMCPGo(mux *http.ServeMux, served profile) error {
	answer := func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(served.Answer), nil
	}
	core := server.NewMCPServer("mcp-go", "1")
	for _, listed := range served.Tools {
		declared := mcp.NewToolWithRawSchema(listed.Name, listed.Description, listed.InputSchema)
		declared.Title = listed.Title
		if err := json.Unmarshal(listed.Annotations, &declared.Annotations); err != nil {
			return fmt.Errorf("annotations of %s: %w", listed.Name, err)
		}
		core.AddTool(declared, answer)
	}
	events := server.NewSSEServer(core, server.WithSSEEndpoint(ssePath), server.WithMessageEndpoint(messagesPath))
	mux.Handle(streamablePath, server.NewStreamableHTTPServer(core))
	mux.Handle(ssePath, events)
	mux.Handle(messagesPath, events)
	return nil
}
