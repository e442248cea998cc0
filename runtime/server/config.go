package server

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/trace/prices"
	"github.com/callboard/callboard/tools/llm/embedding"
	"github.com/callboard/callboard/tools/llm/openai"
	"github.com/callboard/callboard/tools/outbound"
	"github.com/callboard/callboard/tools/workspace"
)

// Config holds the flags of `callboard serve`. The defaults are in the tags, where kong finds
// them: the zero value is not valid.
type Config struct {
	Data       string `default:"./callboard-data" placeholder:"DIR" help:"Data directory, created if missing (default: ${default})."`
	Listen     string `default:"127.0.0.1:4318" placeholder:"HOST:PORT" help:"Address for MCP, ingest and the admin API (default: ${default})."`
	AdminToken string `placeholder:"TOKEN" help:"Token for the admin API. If omitted, one is generated into DATA/admin-token."`
	Demo       bool   `help:"Load sample traces into the first project, once."`
	Tools      string `default:"default" help:"Tools to offer: default, hosted, all, or names, separated by commas. -name removes one."`

	ProjectSessions int           `default:"128" group:"Limits" help:"Sessions open at once in a project."`
	OrgSessions     int           `default:"256" group:"Limits" help:"Sessions open at once in an organization."`
	CallsPerMinute  int           `default:"60" group:"Limits" help:"Tool calls of a project in any 60 seconds."`
	IdleTimeout     time.Duration `default:"10m" group:"Limits" help:"A session ends after this long with no request."`
	CallTimeout     time.Duration `default:"15s" group:"Limits" help:"A tool call is cancelled after this long."`
	DiskReserve     uint32        `default:"512" placeholder:"MIB" group:"Limits" help:"Ingest is refused when it would leave less free disk than this, in MiB (default: ${default})."`

	Retention      directory.Duration `placeholder:"DURATION" group:"Traces" help:"Delete traces this long after their last span arrived, such as 30d. A project may set its own. If omitted, everything is kept."`
	Prices         []string           `placeholder:"FILE" sep:"none" group:"Traces" help:"File that adds or replaces model prices: your own rates as JSON, or the data of genai-prices. May be repeated."`
	EmbeddingsURL  string             `name:"embeddings-url" placeholder:"URL" group:"Traces" help:"OpenAI-compatible base URL (.../v1) for semantic search. If omitted, the built-in vectors are used."`
	EmbeddingsName string             `placeholder:"MODEL" group:"Traces" help:"Model to ask for at --embeddings-url."`
	EmbeddingsKey  string             `placeholder:"KEY" group:"Traces" help:"API key for --embeddings-url."`

	ModelURL  string `name:"model-url" placeholder:"URL" group:"Model" help:"OpenAI-compatible base URL (.../v1) of a model that judges questions and words fixes. It is sent trace text. If omitted, no model is used."`
	ModelName string `placeholder:"MODEL" group:"Model" help:"Model to ask for at --model-url."`
	ModelKey  string `placeholder:"KEY" group:"Model" help:"API key for --model-url."`

	PublicURL     string   `name:"public-url" placeholder:"URL" group:"Network" help:"Where browsers reach this server, such as https://callboard.example.com. Tool results then link to the console, and hosted clients can sign in by OAuth."`
	GRPCListen    string   `name:"grpc-listen" placeholder:"HOST:PORT" group:"Network" help:"A second address for OTLP over gRPC, such as 127.0.0.1:4317. The main one takes gRPC too."`
	TLSCert       string   `name:"tls-cert" placeholder:"FILE" group:"Network" help:"PEM certificate chain. With --tls-key, serves HTTPS."`
	TLSKey        string   `name:"tls-key" placeholder:"FILE" group:"Network" help:"PEM private key."`
	AllowOrigin   []string `placeholder:"ORIGIN" group:"Network" help:"Web origins to allow beside loopback and https://claude.ai, or *."`
	AllowOutbound []string `placeholder:"HOST" group:"Network" help:"Hosts that alerts and OAuth client documents may use though they are private or lack https."`

	OIDCIssuer       string `name:"oidc-issuer" placeholder:"URL" group:"Single sign-on" help:"Issuer of an OpenID Connect provider, such as https://accounts.google.com. Members can then sign in with it."`
	OIDCClientID     string `name:"oidc-client-id" placeholder:"ID" group:"Single sign-on" help:"This server's client id at the provider. Its redirect URI is PUBLIC-URL/console/login/callback."`
	OIDCClientSecret string `name:"oidc-client-secret" placeholder:"SECRET" group:"Single sign-on" help:"This server's client secret at the provider."`

	Node             string   `placeholder:"NAME" group:"Cluster" help:"This node's name, which is unique and never changes."`
	ClusterListen    string   `placeholder:"HOST:PORT" group:"Cluster" help:"Address for the other nodes. If omitted, this is a single node."`
	ClusterAdvertise string   `placeholder:"HOST:PORT" group:"Cluster" help:"How the other nodes reach --cluster-listen, if that differs."`
	Join             []string `placeholder:"HOST:PORT" group:"Cluster" help:"Cluster addresses of the nodes. It may include this node's own."`
	ClusterSecret    string   `placeholder:"SECRET" group:"Cluster" help:"At least 16 characters, the same on every node. Traffic between nodes is encrypted with it."`
}

func (c Config) validate() error {
	switch {
	case c.Data == "":
		return errors.New("--data must name a directory")
	case c.Listen == "":
		return errors.New("--listen must be an address such as 127.0.0.1:4318")
	case c.ProjectSessions < 1 || c.OrgSessions < 1 || c.CallsPerMinute < 1:
		return errors.New("--project-sessions, --org-sessions and --calls-per-minute must be at least 1")
	case c.IdleTimeout <= 0 || c.CallTimeout <= 0:
		return errors.New("--idle-timeout and --call-timeout must be longer than zero")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key must be given together")
	case c.EmbeddingsURL == "" && c.EmbeddingsName+c.EmbeddingsKey != "":
		return errors.New("--embeddings-name and --embeddings-key need --embeddings-url")
	case c.ModelURL == "" && c.ModelName+c.ModelKey != "":
		return errors.New("--model-name and --model-key need --model-url")
	case c.ModelURL != "" && c.ModelName == "":
		return errors.New("--model-url needs --model-name, the model to ask for")
	case (c.OIDCIssuer == "") != (c.OIDCClientID == "") || c.OIDCIssuer == "" && c.OIDCClientSecret != "":
		return errors.New("--oidc-issuer and --oidc-client-id must be given together, and --oidc-client-secret needs both")
	case c.OIDCIssuer != "" && !strings.HasPrefix(c.OIDCIssuer, "https://") && !strings.HasPrefix(c.OIDCIssuer, "http://"):
		return errors.New("--oidc-issuer must be a URL such as https://accounts.google.com")
	case !c.clustered() && c.Node+c.ClusterAdvertise+c.ClusterSecret+strings.Join(c.Join, "") != "":
		return errors.New("--node, --join, --cluster-advertise and --cluster-secret need --cluster-listen")
	case c.clustered() && c.AdminToken == "":
		return errors.New("a cluster needs --admin-token, the same on every node")
	case c.clustered() && c.Demo:
		return errors.New("--demo loads into the first project, and a cluster makes none")
	}
	return nil
}

func (c Config) clustered() bool { return c.ClusterListen != "" }

// workspaceConfig returns the part of a workspace.Config that the flags decide.
func (c Config) workspaceConfig() (shared workspace.Config, err error) {
	shared.Retention = time.Duration(c.Retention)
	if shared.PublicURL, err = c.publicOrigin(); err != nil {
		return shared, err
	}
	if shared.Outbound, err = outbound.New(c.AllowOutbound); err != nil {
		return shared, fmt.Errorf("--allow-outbound: %w", err)
	}
	if shared.Prices, err = c.pricer(); err != nil {
		return shared, err
	}
	if c.EmbeddingsURL != "" {
		if shared.Embedder, err = embedding.NewEndpoint(c.EmbeddingsURL, c.EmbeddingsName, c.EmbeddingsKey); err != nil {
			return shared, fmt.Errorf("--embeddings-url and --embeddings-name: %w", err)
		}
	}
	if c.ModelURL != "" {
		if shared.Model, err = openai.NewChat(c.ModelURL, c.ModelName, c.ModelKey); err != nil {
			return shared, fmt.Errorf("--model-url, --model-name and --model-key: %w", err)
		}
	}
	return shared, nil
}

// pricer returns the built-in prices with each --prices file over them, in order.
func (c Config) pricer() (trace.Pricer, error) {
	var table prices.Table
	for _, path := range c.Prices {
		if path == "" {
			continue
		}
		file, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--prices: %w", err)
		}
		if err := table.Add(file); err != nil {
			return nil, fmt.Errorf("--prices: %s: %w", path, err)
		}
	}
	return table.Price, nil
}

func (c Config) publicOrigin() (string, error) {
	if c.PublicURL == "" {
		return "", nil
	}
	origin := strings.ToLower(strings.TrimRight(c.PublicURL, "/"))
	if u, err := url.Parse(origin); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || origin != u.Scheme+"://"+u.Host {
		return "", errors.New("--public-url must be a scheme and a host with no path, such as https://callboard.example.com")
	}
	return origin, nil
}
