package sweepsuite

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
)

// timePrompts times the listing of the MCP prompts, and getting each one with all its arguments.
func (s *fixture) timePrompts(session *client.Session, transport string) error {
	var requests []client.Params
	err := s.time(operation{name: "prompts/list"}, transport, func() error {
		return session.Request("prompts/list", nil, func(result gjson.Result) error {
			for _, prompt := range result.Get("prompts").Array() {
				arguments := client.Params{}
				for _, name := range prompt.Get("arguments.#.name").Array() {
					arguments[name.String()] = commonWord
				}
				requests = append(requests, client.Params{"name": prompt.Get("name").Str, "arguments": arguments})
			}
			if len(requests) == 0 {
				return errors.New("the server lists no prompt")
			}
			return nil
		})
	})
	for _, request := range requests {
		err = errors.Join(err, s.time(operation{name: "prompts/get"}, transport, func() error {
			return session.Request("prompts/get", request, client.Field("messages.0.role", "user"))
		}))
	}
	return err
}
