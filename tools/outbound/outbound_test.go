package outbound

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

func TestOnlyPublicAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 93.184.216.34 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
		false: "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.169.254 172.16.0.1 192.168.1.1 198.18.0.1 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2002:a00:1:: fc00::1 fd00:ec2::254 fe80::1%eth0 ff02::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			if IsPublic(netip.MustParseAddr(text)) != want {
				t.Errorf("IsPublic(%s) is %v", text, !want)
			}
		}
	}
}

func TestCheckRefusesWhatIsNotPublicHTTPSWithoutRepeatingIt(t *testing.T) {
	c, err := New([]string{"Hooks.Internal", "[fd00::7]"})
	if err != nil {
		t.Fatal(err)
	}
	for address, accepted := range map[string]bool{
		"https://example.com/secret": true, "http://hooks.internal:8080/secret": true, "http://[fd00::7]/secret": true,
		"http://example.com/secret": false, "https://10.0.0.1/secret": false, "https://[::1]/secret": false,
		"https://localhost./secret": false, "https://a.localhost/secret": false, "ftp://hooks.internal/secret": false,
		"https://hooks.internal@10.0.0.1/secret": false, "secret": false, "https://exa mple.com/secret": false,
	} {
		if err := c.Check(address); (err == nil) != accepted || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", address, err)
		}
	}
	if _, err := New([]string{"https://example.com"}); err == nil {
		t.Error("a URL was taken for a host")
	}
}

func TestAnAddressIsCheckedWhenItIsDialledAndARedirectIsNotFollowed(t *testing.T) {
	var requests atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer receiver.Close()

	strict, _ := New(nil)
	if _, err := strict.dial(t.Context(), "tcp", receiver.Listener.Addr().String()); !errors.Is(err, errNotPublic) {
		t.Errorf("dialling loopback: %v", err)
	}
	lenient, _ := New([]string{"127.0.0.1"})
	response, err := lenient.Do(t.Context(), http.MethodPost, receiver.URL+"/secret", http.Header{}, nil)
	if err != nil || response.Status != http.StatusTemporaryRedirect || requests.Load() != 1 {
		t.Errorf("status %d, %v, after %d requests", response.Status, err, requests.Load())
	}
	receiver.Close()
	if _, err := lenient.Do(t.Context(), http.MethodPost, receiver.URL+"/secret", http.Header{}, nil); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("with the receiver down: %v", err)
	}
}
