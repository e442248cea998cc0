package oauth

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const sampleMetadata = `{"client_name":"An\neditor","redirect_uris":["http://127.0.0.1/back","https://app.example/cb?x=1","cursor://done"]}`

// FuzzRegistration checks that metadata is refused, or gives an id with which each of its redirect URIs works.
func FuzzRegistration(f *testing.F) {
	f.Add(sampleMetadata)
	f.Fuzz(func(t *testing.T, metadata string) {
		reply := httptest.NewRecorder()
		register(reply, httptest.NewRequest(http.MethodPost, registerPath, strings.NewReader(metadata)))
		if reply.Code == http.StatusBadRequest {
			return
		}
		registered := gjson.Parse(reply.Body.String())
		for _, uri := range registered.Get("redirect_uris").Array() {
			query := url.Values{"client_id": {registered.Get("client_id").Str}, "redirect_uri": {uri.Str}}
			if _, err := new(Server).ParseAuthorization(t.Context(), query); err != nil {
				t.Fatalf("%s: %v", registered, err)
			}
		}
	})
}

// FuzzClientID checks that an id, which anyone can make up, never allows a redirect that registration
// would refuse. Every id has the registered prefix, so nothing is fetched.
func FuzzClientID(f *testing.F) {
	f.Add(sampleMetadata, "http://127.0.0.1:8123/back")
	f.Add(sampleMetadata, "cursor://done")
	f.Fuzz(func(t *testing.T, metadata, redirect string) {
		id := registeredPrefix + base64.RawURLEncoding.EncodeToString([]byte(metadata))
		a, err := new(Server).ParseAuthorization(t.Context(), url.Values{"client_id": {id}, "redirect_uri": {redirect}})
		if err == nil && (!isValidRedirect(a.RedirectURI) || a.Destination() == "" || strings.ContainsAny(a.Name, "\r\n")) {
			t.Fatalf("accepted %+v", a)
		}
	})
}
