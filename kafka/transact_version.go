package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// lastBeforeEpochBumps is the version of EndTxn and TxnOffsetCommit that precedes KIP-890.
const lastBeforeEpochBumps = 4

// writerSettings keeps a writer to the transaction protocol that the cluster has turned on.
//
// A broker of 4.0 or later offers KIP-890's requests whatever its transaction.version, and
// one that it then cannot log leaves the id stuck. The client minds that only in its own requests.
func writerSettings(ctx context.Context, set *settings, client *kgo.Client) (*settings, error) {
	resp, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("read the cluster's transaction.version: %w", explain(err))
	}
	if slices.ContainsFunc(resp.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	}) {
		return set, nil
	}
	var versions kversion.Versions
	cmp.Or(option[*kversion.Versions](client, kgo.MaxVersions), kversion.Stable()).EachMaxKeyVersion(func(key, version int16) {
		if key == kmsg.EndTxn.Int16() || key == kmsg.TxnOffsetCommit.Int16() {
			version = min(version, lastBeforeEpochBumps)
		}
		versions.SetMaxKeyVersion(key, version)
	})
	capped := *set
	capped.options = append(slices.Clip(set.options), kgo.MaxVersions(&versions))
	return &capped, nil
}
