// Package release tries Hearken as a new user would, outside the checkout. Its tests have
// the build tag "release", and need git and a module proxy.
//
// A release puts two tags on one commit, such as v0.1.0 and pulsar/v0.1.0. Before that,
// set the version in these tests and in the requirements of pulsar/go.mod and chaos/go.mod.
// A user's build ignores the replace directive of the pulsar module, which imports the
// root's internal packages, so it must require the very version that it is released with.
package release
