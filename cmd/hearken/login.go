package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/hearken-go/hearken/deadletter/cli"
)

const kafkaMechanisms = "plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam"

// loginFlags hold no secret, since a command line is visible to every user of the machine.
type loginFlags struct{ sasl, username, passwordFile, tokenFile string }

func (f *loginFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.sasl, "sasl", "", "the `mechanism`: "+kafkaMechanisms+"; on AMQP, plain or external")
	flags.StringVar(&f.username, "username", "", "the `user` to log in as")
	flags.StringVar(&f.passwordFile, "password-file", "", "a `file` with the password (or HEARKEN_PASSWORD)")
	flags.StringVar(&f.tokenFile, "oauth-token-file", "", "a `file` with the bearer token (or HEARKEN_OAUTH_TOKEN)")
}

// mechanismName spells --sasl one way, however it was typed.
func (f *loginFlags) mechanismName() string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(f.sasl))
}

// mechanism returns Kafka's mechanism, or nil for none.
func (f *loginFlags) mechanism(ctx context.Context) (sasl.Mechanism, error) {
	switch f.mechanismName() {
	case "":
		if *f != (loginFlags{}) {
			return nil, cli.Usagef("logging in to Kafka needs --sasl: %s", kafkaMechanisms)
		}
		return nil, nil
	case "plain":
		password, err := f.password(f.username)
		return plain.Auth{User: f.username, Pass: password}.AsMechanism(), err
	case "scramsha256":
		password, err := f.password(f.username)
		return scram.Auth{User: f.username, Pass: password}.AsSha256Mechanism(), err
	case "scramsha512":
		password, err := f.password(f.username)
		return scram.Auth{User: f.username, Pass: password}.AsSha512Mechanism(), err
	case "oauthbearer", "oauth":
		_, err := f.bearerToken(ctx)
		return oauth.Oauth(f.bearerToken), err
	case "awsmskiam":
		return mskIAM(ctx)
	}
	return nil, cli.Usagef("--sasl is %q: want %s", f.sasl, kafkaMechanisms)
}

// applyToAMQP lets the flags win over the URL's user and password.
func (f *loginFlags) applyToAMQP(u *url.URL, config *amqp.Config) error {
	switch f.mechanismName() {
	case "external":
		config.SASL = []amqp.Authentication{&amqp.ExternalAuth{}}
		return nil
	case "", "plain":
	default:
		return cli.Usagef("--sasl is %q: on AMQP, want plain or external", f.sasl)
	}
	_, inURL := u.User.Password()
	if f.username == "" && f.passwordFile == "" && (inURL || u.User == nil) {
		return nil
	}
	username := cmp.Or(f.username, u.User.Username())
	password, err := f.password(username)
	u.User = url.UserPassword(username, password)
	return err
}

func (f *loginFlags) password(username string) (string, error) {
	if username == "" {
		return "", cli.Usagef("a password needs --username")
	}
	return readSecret("--password-file", f.passwordFile, "HEARKEN_PASSWORD")
}

// bearerToken is called for each login, so a console outlives a token whose file is renewed.
func (f *loginFlags) bearerToken(context.Context) (oauth.Auth, error) {
	token, err := readSecret("--oauth-token-file", f.tokenFile, "HEARKEN_OAUTH_TOKEN")
	return oauth.Auth{Token: token}, err
}

func readSecret(flag, file, variable string) (string, error) {
	secret := os.Getenv(variable)
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil { // without the path, in case the secret itself was given for one
			return "", cli.Usagef("%s: %w", flag, errors.Unwrap(err))
		}
		secret = string(content)
	}
	if secret = strings.TrimRight(secret, "\r\n"); secret == "" {
		return "", cli.Usagef("set %s, or give a %s that is not empty", variable, flag)
	}
	return secret, nil
}

// mskIAM signs in with the credentials that AWS's own tools would find.
func mskIAM(ctx context.Context) (sasl.Mechanism, error) {
	config, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	return aws.ManagedStreamingIAM(func(ctx context.Context) (aws.Auth, error) {
		found, err := config.Credentials.Retrieve(ctx)
		return aws.Auth{AccessKey: found.AccessKeyID, SecretKey: found.SecretAccessKey, SessionToken: found.SessionToken}, err
	}), nil
}
