package genaiprices

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// BundlePath is the file of the npm package that holds the data. The package has no JSON copy.
const BundlePath = "dist/index.js"

// maxFileBytes is far above the bundle's size, and bounds what a wrong archive can take.
const maxFileBytes = 64 << 20

// ReadTarball returns one file of the archive that `npm pack` writes.
func ReadTarball(tarball []byte, path string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	if err != nil {
		return nil, fmt.Errorf("reading the npm package: %w", err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("the archive has no package/%s, so it is not the npm package @pydantic/genai-prices", path)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the npm package: %w", err)
		}
		if header.Name == "package/"+path {
			return io.ReadAll(io.LimitReader(archive, maxFileBytes))
		}
	}
}

var (
	// providersLiteral finds the declaration of the list of providers.
	providersLiteral = regexp.MustCompile(`\b(?:const|let|var) [\w$]+\s*=\s*(\[\s*\{\s*id:\s*")`)
	// scriptToken matches what a JavaScript literal may spell differently from JSON:
	// strings in three kinds of quotes, bare keys, minified booleans, and numbers.
	scriptToken = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`" + `|[A-Za-z_]\w*:|![01]|\d*\.\d+`)
	// stringEscapes rewrites the inside of a JavaScript string for JSON.
	stringEscapes = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `"`, `\"`, `\'`, `'`, "\\`", "`", `\$`, `$`, `\x`, `\u00`, "\n", `\n`, "\t", `\t`)
)

// IsBundle reports whether a file is one of the npm package's JavaScript bundles.
func IsBundle(file []byte) bool { return providersLiteral.Match(file) }

// FromBundle returns the providers in a JavaScript bundle as JSON. It runs none of the code.
func FromBundle(bundle []byte) ([]byte, error) {
	found := providersLiteral.FindSubmatchIndex(bundle)
	if found == nil {
		return nil, errors.New("the JavaScript has no list of providers")
	}
	converted := scriptToken.ReplaceAllStringFunc(string(bundle[found[2]:]), tokenToJSON)
	providers, err := jsontext.NewDecoder(strings.NewReader(converted)).ReadValue() // It stops where the list ends.
	if err != nil {
		return nil, fmt.Errorf("the JavaScript's list of providers is not plain data: %w", err)
	}
	return providers, nil
}

// tokenToJSON rewrites one match of scriptToken as JSON.
func tokenToJSON(token string) string {
	last := len(token) - 1
	switch {
	case token == "!0":
		return "true"
	case token == "!1":
		return "false"
	case token[0] == '.':
		return "0" + token
	case token[last] == ':':
		return `"` + token[:last] + `":`
	case strings.ContainsAny(token[:1], "\"'`"):
		return `"` + stringEscapes.Replace(token[1:last]) + `"`
	}
	return token
}
