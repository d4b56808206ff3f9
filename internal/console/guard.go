package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormBytes = 128 << 10
)

// guard keeps other sites from reading the console or acting through it.
func (s *server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(s.refuse(http.StatusForbidden, "This request came from another site."))
	next = http.MaxBytesHandler(origins.Handler(next), maxFormBytes)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")

		// A site can point its own name at loopback, but it would not be sent the token's cookie.
		if s.opts.Token == "" && !isLoopback(requestHost(r).Hostname()) {
			http.Error(w, "Without a token, the console answers only to localhost.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func requestHost(r *http.Request) *url.URL { return &url.URL{Host: r.Host} }

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// writing marks a page that changes the broker, or offers to.
func (s *server) writing(serve pageFunc) pageFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		if s.opts.ReadOnly {
			return refusal{http.StatusForbidden, "This console is read-only."}
		}
		return serve(w, r)
	}
}

type loginPage struct {
	frame
	Next  string
	Wrong bool
}

// requireToken trades the token for a cookie that lasts as long as the process, and asks
// for it whenever a request has no such cookie.
func (s *server) requireToken(next http.Handler) http.Handler {
	if s.opts.Token == "" {
		return next
	}
	session := rand.Text()
	ask := func(w http.ResponseWriter, next string, wrong bool) {
		render(w, http.StatusUnauthorized, "login", loginPage{s.frame("Sign in", scope{}), next, wrong})
	}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		target := localTarget(r.PostFormValue("next"))
		if !sameSecret(r.PostFormValue("token"), s.opts.Token) {
			ask(w, target, true)
			return
		}
		http.SetCookie(w, &http.Cookie{
			Name: cookieName(r), Value: session, Path: "/",
			HttpOnly: true, SameSite: http.SameSiteStrictMode,
			Secure: r.Header.Get("X-Forwarded-Proto") == "https",
		})
		http.Redirect(w, r, target, http.StatusSeeOther)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		switch cookie, err := r.Cookie(cookieName(r)); {
		case err == nil && sameSecret(cookie.Value, session):
			next.ServeHTTP(w, r)
		case r.Method == http.MethodGet:
			ask(w, r.URL.RequestURI(), false)
		default:
			ask(w, "/", false)
		}
	})
	return mux
}

// cookieName has the port in it, since browsers share a host's cookies among its ports.
func cookieName(r *http.Request) string { return "hearken" + requestHost(r).Port() }

// sameSecret compares digests, so that its time tells nothing of the length either.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// localTarget returns target if it is a page of this site, and the home page otherwise.
func localTarget(target string) string {
	u, err := url.ParseRequestURI(target)
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") {
		return "/"
	}
	return u.RequestURI() // escapes backslashes, which browsers read as slashes
}
