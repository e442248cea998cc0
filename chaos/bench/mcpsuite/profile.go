package mcpsuite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/wire"
)

// A profile is what Callboard answers to tools/list and whoami. The peers read
// it from a file at start, so that every server sends the same content.
type profile struct {
	Tools  wire.Raw `json:"tools"`
	Answer string   `json:"answer"`

	project client.Project // The one that Answer describes.
	path    string
}

// captureProfile asks a temporary Callboard for its profile, and writes that to a file in dir.
func (s *Suite) captureProfile(ctx context.Context, dir string) (profile, error) {
	server, err := s.startCallboard(ctx, s.cores)
	if err != nil {
		return profile{}, err
	}
	defer server.Close()
	session, err := client.OpenStreamable(server.project.Endpoint)
	if err != nil {
		return profile{}, server.WithLogTail(err)
	}
	server.closeLater(session)

	captured := profile{project: server.project, path: filepath.Join(dir, "profile.json")}
	err = errors.Join(
		session.Request("tools/list", nil, func(result gjson.Result) error {
			captured.Tools = wire.Raw(result.Get("tools").Raw)
			return nil
		}),
		session.Call("whoami", nil, func(answer gjson.Result) error {
			captured.Answer = answer.Raw
			return nil
		}),
	)
	if err != nil {
		return profile{}, server.WithLogTail(err)
	}
	encoded, err := wire.Marshal(captured)
	if err != nil {
		return profile{}, err
	}
	return captured, os.WriteFile(captured.path, encoded, 0o600)
}

// checkList accepts a list of the profile's tools, in any order.
func (p profile) checkList(result gjson.Result) error {
	if !reflect.DeepEqual(catalog(result.Get("tools")), catalog(gjson.ParseBytes(p.Tools))) {
		return errors.New("the tools differ from those that Callboard first listed")
	}
	return nil
}

// catalog returns the descriptions and schemas of tools by name. It leaves out the annotations, where
// an SDK drops a hint that has its default value.
func catalog(tools gjson.Result) map[string]any {
	byName := map[string]any{}
	for _, tool := range tools.Array() {
		byName[tool.Get("name").Str] = tool.Get("[description,inputSchema,outputSchema]").Value()
	}
	return byName
}
