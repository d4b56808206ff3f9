package pulsar

import (
	"crypto/tls"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// The client would ignore the options, and send the token in the clear.
func TestTLSOptionsRefuseAPlainURL(t *testing.T) {
	for _, options := range []pulsar.ClientOptions{
		{TLSConfig: &tls.Config{}}, {TLSTrustCertsFilePath: "ca.pem"}, {TLSCertificateFile: "client.pem"},
	} {
		for _, url := range []string{"pulsar://host", "http://host"} {
			_, err := (&Broker{URL: url, Options: options}).settings()
			wantMentions(t, err, "TLS", "pulsar+ssl://")
		}
		for _, url := range []string{"pulsar+ssl://host", "https://host"} {
			if _, err := (&Broker{URL: url, Options: options}).settings(); err != nil {
				t.Errorf("%s: %v", url, err)
			}
		}
	}
}
