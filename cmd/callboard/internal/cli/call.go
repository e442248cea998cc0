package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/render"
	"github.com/callboard/callboard/protocol/wire"
)

type callCommand struct {
	Tool      string `arg:"" optional:"" help:"The tool's name, such as whoami. Without one, the tools are listed."`
	Arguments string `arg:"" optional:"" name:"json" default:"{}" help:"Its arguments as a JSON object, or - to read them from standard input."`
	Describe  bool   `env:"-" help:"Show what the tool does and takes, and do not call it."`

	toolFlags
}

// Run calls the tool and prints its result, or else lists or describes tools.
func (c callCommand) Run(ctx context.Context, stdio Stdio) error {
	arguments, err := c.arguments(stdio.In)
	if err != nil {
		return err
	}
	tools, err := c.tools()
	if err != nil {
		return err
	}
	if c.Tool == "" || c.Describe {
		return c.describe(ctx, tools, stdio)
	}
	result, refused, err := tools.Call(ctx, c.Tool, arguments)
	if errors.Is(err, client.ErrNoTool) {
		return c.noTool()
	}
	if err != nil {
		return err
	}
	if c.JSON {
		err = stdio.print(render.JSON(result))
	} else if !refused {
		err = stdio.print(render.Outline(result))
	}
	switch {
	case result.Get("errorCode").Str == "invalid_argument":
		return fmt.Errorf("%w (see `callboard call %s --describe`)", toolError(result), c.Tool)
	case refused:
		return toolError(result)
	}
	return err
}

func (c callCommand) noTool() error {
	return fmt.Errorf("there is no tool %q for this key: `callboard call` lists them", c.Tool)
}

func toolError(result gjson.Result) error {
	return fmt.Errorf("%s: %s", result.Get("errorCode").Str, result.Get("error").Str)
}

// describe prints one tool's help, or the list of tools if none is named.
func (c callCommand) describe(ctx context.Context, tools client.Tools, stdio Stdio) error {
	listed, err := tools.List(ctx)
	if err != nil {
		return err
	}
	if c.Tool == "" {
		return c.list(listed, stdio)
	}
	at := slices.IndexFunc(listed, func(tool gjson.Result) bool { return tool.Get("name").Str == c.Tool })
	if at < 0 {
		return c.noTool()
	}
	if c.JSON {
		return stdio.print(render.JSON(listed[at]))
	}
	return stdio.print(render.Tool(listed[at]))
}

func (c callCommand) list(tools []gjson.Result, stdio Stdio) error {
	var rows [][]string
	var raw []wire.Raw
	for _, tool := range tools {
		purpose, _, _ := strings.Cut(tool.Get("description").Str, ". ")
		rows = append(rows, []string{render.Cell(tool.Get("name")), render.Safe(strings.TrimSuffix(purpose, "."))})
		raw = append(raw, wire.Raw(tool.Raw))
	}
	if c.JSON {
		return stdio.printJSON(client.Fields{"tools": raw})
	}
	return stdio.print(render.Table([]string{"tool", "purpose"}, rows) + "\nFor a tool's arguments: callboard call TOOL --describe\n")
}

// arguments returns the JSON object from the command line or standard input.
func (c callCommand) arguments(stdin io.Reader) (text wire.Raw, err error) {
	text = wire.Raw(c.Arguments)
	if c.Arguments == "-" {
		if text, err = io.ReadAll(stdin); err != nil {
			return nil, err
		}
	}
	text = wire.TrimBOM(text)
	if text.Kind() != '{' || wire.Unmarshal(text, new(wire.Raw)) != nil {
		return nil, errors.New(`the arguments must be one JSON object, in single quotes for the shell: '{"query": "timeout"}'`)
	}
	return text, nil
}
