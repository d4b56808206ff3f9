package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/spf13/pflag"

	"github.com/hearken-go/hearken/deadletter/cli"
)

type tlsFlags struct {
	on                        bool
	ca, cert, key, serverName string
}

func (f *tlsFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "tls", false, "use TLS, as any --tls- flag implies")
	flags.StringVar(&f.ca, "tls-ca", "", "a PEM `file` of the authorities to trust, instead of the system's")
	flags.StringVar(&f.cert, "tls-cert", "", "a PEM `file` with the client's certificate")
	flags.StringVar(&f.key, "tls-key", "", "a PEM `file` with its key, if --tls-cert lacks it")
	flags.StringVar(&f.serverName, "tls-server-name", "", "the `name` in the broker's certificate, if it is not its host")
}

// config returns nil if no flag asks for TLS.
func (f *tlsFlags) config() (*tls.Config, error) {
	if *f == (tlsFlags{}) {
		return nil, nil
	}
	config := &tls.Config{ServerName: f.serverName}
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return nil, cli.Usagef("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, cli.Usagef("--tls-ca: %s holds no PEM certificate", f.ca)
		}
	}
	switch {
	case f.cert != "":
		pair, err := tls.LoadX509KeyPair(f.cert, cmp.Or(f.key, f.cert))
		if err != nil {
			return nil, cli.Usagef("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	case f.key != "":
		return nil, cli.Usagef("--tls-key needs --tls-cert")
	}
	return config, nil
}
