// Command generate writes the built-in price table, and its licence, from the newest
// @pydantic/genai-prices on npm. It needs npm, and is run by `go generate ./protocol/trace/prices`.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace/prices/genaiprices"
)

const (
	npmPackage = "@pydantic/genai-prices"
	// These gjson paths keep the members that pricing reads.
	providerMembers = "{id,provider_match,model_match,fallback_model_providers}|@ugly"
	modelMembers    = "{id,match,prices,price_variants}|@ugly"
)

func main() {
	if err := generate(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context) error {
	tarball, err := download(ctx)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	for _, path := range []string{"package.json", "LICENSE", genaiprices.BundlePath} {
		if files[path], err = genaiprices.ReadTarball(tarball, path); err != nil {
			return err
		}
	}
	providers, err := genaiprices.FromBundle(files[genaiprices.BundlePath])
	if err != nil {
		return err
	}
	if _, err := genaiprices.Parse(providers); err != nil {
		return err
	}
	if err := os.WriteFile("builtin.LICENSE", files["LICENSE"], 0o644); err != nil {
		return err
	}
	version := gjson.GetBytes(files["package.json"], "version").Str
	return os.WriteFile("builtin.json", format(version, providers), 0o644)
}

// download returns the newest release's archive, from the registry that npm is set to use.
func download(ctx context.Context) ([]byte, error) {
	dir, err := os.MkdirTemp("", "genai-prices")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	pack := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", npmPackage+"@latest")
	pack.Dir, pack.Stderr = dir, os.Stderr
	name, err := pack.Output()
	if err != nil {
		return nil, fmt.Errorf("npm pack %s: %w", npmPackage, err)
	}
	return os.ReadFile(filepath.Join(dir, string(bytes.TrimSpace(name))))
}

// format writes one model a line, so that a diff shows which prices changed.
func format(version string, providers []byte) []byte {
	var blocks []string
	for _, provider := range gjson.ParseBytes(providers).Array() {
		var models []string
		for _, model := range provider.Get("models").Array() {
			models = append(models, model.Get(modelMembers).Raw)
		}
		head := strings.TrimSuffix(provider.Get(providerMembers).Raw, "}")
		blocks = append(blocks, head+`,"models":[`+"\n"+strings.Join(models, ",\n")+"\n]}")
	}
	source := fmt.Sprintf("Generated from %s %s (MIT, see builtin.LICENSE) by go generate. Do not edit.", npmPackage, version)
	return fmt.Appendf(nil, "{\"source\":%q,\"providers\":[\n%s\n]}\n", source, strings.Join(blocks, ",\n"))
}
