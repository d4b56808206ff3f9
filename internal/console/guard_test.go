package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hearken-go/hearken/hearkentest"
)

func TestWithoutTokenOnlyLoopbackHostsAreAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		for host, status := range map[string]int{
			"localhost": 200, "127.0.0.1:8089": 200, "[::1]:8089": 200,
			"other.example": 403, "localhost.other.example:8089": 403, "": 403,
		} {
			r := request("GET", "/", "")
			r.Host = host
			if policy := s.do(r, status).Header().Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'self';") {
				t.Errorf("host %q: the content policy is %q", host, policy)
			}
		}
	})
}

func TestAnotherSiteCannotStartAJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(1, "order %d not found")
		job := s.get("/dismiss?topic=orders-dlt").job()
		for name, value := range map[string]string{"Origin": "http://localhost:9000", "Sec-Fetch-Site": "cross-site"} {
			r := request("POST", job+"/start", "")
			r.Header.Set(name, value)
			s.do(r, http.StatusForbidden)
		}
		s.do(request("GET", job+"/start", ""), http.StatusNotFound)
		s.get(job).has("Dismissal proposed")
	})
}

func TestTokenIsTradedForACookie(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{Token: "sesame"})
		s.fail(1, "order %d not found")
		s.get("/static/base.css")
		s.do(request("GET", "/", ""), http.StatusUnauthorized).lacks("orders-dlt")
		s.do(request("POST", "/jobs/x/start", ""), http.StatusUnauthorized)
		s.do(request("POST", "/login", "token=sesam"), http.StatusUnauthorized).has("not the token")

		signedIn := s.do(request("POST", "/login", "token=sesame&next=/causes?topic=x"), http.StatusSeeOther).Result()
		cookie := signedIn.Cookies()[0]
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, "sesame") {
			t.Errorf("the cookie is %s", cookie)
		}
		if to := signedIn.Header.Get("Location"); to != "/causes?topic=x" {
			t.Errorf("sent on to %q", to)
		}
		for value, status := range map[string]int{cookie.Value: 200, "sesame": 401, "": 401} {
			r := request("GET", "/", "")
			r.AddCookie(&http.Cookie{Name: cookie.Name, Value: value})
			s.do(r, status)
		}
	})
}

func TestSignInStaysOnTheSite(t *testing.T) {
	for target, want := range map[string]string{
		"": "/", "//other.example": "/", "https://other.example/": "/", "/\t/other.example": "/",
		`/\other.example`: "/%5Cother.example",
	} {
		if got := localTarget(target); got != want {
			t.Errorf("localTarget(%q) = %q, want %q", target, got, want)
		}
	}
}

func TestReadOnlyIsEnforced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{ReadOnly: true})
		s.fail(1, "order %d not found")
		for _, path := range []string{"/causes", "/letters", "/letter"} {
			s.get(path+"?topic=orders-dlt&id=0:0").has("Read-only", "not found").lacks("/redrive", "/dismiss")
		}
		s.do(request("GET", "/redrive?topic=orders-dlt", ""), http.StatusForbidden)
		s.do(request("GET", "/dismiss?topic=orders-dlt", ""), http.StatusForbidden)
		s.do(request("POST", s.server.jobs.propose(job{}).URL()+"/start", ""), http.StatusForbidden)
	})
}

func TestServeNeedsATokenBeyondLoopback(t *testing.T) {
	client := openClient(t, new(hearkentest.Broker))
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		ctx, cancel := context.WithCancel(t.Context())
		err := Serve(ctx, client, Options{Listen: address}, func(string) { cancel() })
		cancel()
		if !errors.Is(err, errNeedsToken) {
			t.Errorf("on %s: %v", address, err)
		}
	}
}
