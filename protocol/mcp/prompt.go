package mcp

import "github.com/callboard/callboard/protocol/wire"

// Prompt is an entry of prompts/list.
type Prompt struct {
	Name        string           `json:"name"`
	Title       string           `json:"title"`
	Description string           `json:"description"`
	Arguments   []PromptArgument `json:"arguments"`
}

// PromptArgument describes an argument of a prompt, whose value is always a string.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

// AppendPrompts answers prompts/list.
func (d *Dialect) AppendPrompts(dst []byte, id ID, prompts []Prompt) []byte {
	dst = append(append(openResult(dst, id), `"prompts":`...), encode(prompts)...)
	return append(append(dst, d.listSuffix...), d.resultSuffix...)
}

// AppendPrompt answers prompts/get with one message from the user.
func (d *Dialect) AppendPrompt(dst []byte, id ID, description, text string) []byte {
	dst = wire.AppendString(append(openResult(dst, id), `"description":`...), description)
	dst = wire.AppendString(append(dst, `,"messages":[{"role":"user","content":{"type":"text","text":`...), text)
	return append(append(dst, "}}]"...), d.resultSuffix...)
}
