package aws

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
)

// Identity says whom to act as. The zero value is the process's own credentials.
type Identity struct {
	// Keys, if set, are used instead of the process's own credentials.
	Keys Keys
	// Roles are assumed in order, each with the credentials of the one before.
	Roles []Role
}

// Keys are static credentials.
type Keys struct {
	AccessKeyID, SecretAccessKey, SessionToken string
}

// String keeps the secret parts out of logs and errors.
func (k Keys) String() string { return "access key " + k.AccessKeyID }

// GoString keeps the secret parts out of dumps.
func (k Keys) GoString() string { return k.String() }

// Role is one role to assume. Only ARN is required.
type Role struct {
	ARN, SessionName, ExternalID string
	Duration                     time.Duration
	// InlinePolicy and PolicyARNs narrow what the session may do.
	InlinePolicy string
	PolicyARNs   []string
}

func (i Identity) fingerprint() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q", i.Keys.AccessKeyID, i.Keys.SecretAccessKey, i.Keys.SessionToken)
	for _, r := range i.Roles {
		fmt.Fprintf(hash, "%q %q %q %d %q %q", r.ARN, r.SessionName, r.ExternalID, r.Duration, r.InlinePolicy, r.PolicyARNs)
	}
	return string(hash.Sum(nil))
}

func (i Identity) credentials(cfg aws.Config) aws.CredentialsProvider {
	if i.Keys != (Keys{}) {
		cfg.Credentials = credentials.NewStaticCredentialsProvider(i.Keys.AccessKeyID, i.Keys.SecretAccessKey, i.Keys.SessionToken)
	}
	for _, role := range i.Roles {
		assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role.ARN, role.configure)
		// A call may wait for its budget after it has been signed.
		cfg.Credentials = aws.NewCredentialsCache(assumed, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return cfg.Credentials
}

func (r Role) configure(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName = "bulkhead"
	if r.SessionName != "" {
		o.RoleSessionName = r.SessionName
	}
	o.Duration = r.Duration
	o.ExternalID = optional(r.ExternalID)
	o.Policy = optional(r.InlinePolicy)
	for _, arn := range r.PolicyARNs {
		o.PolicyARNs = append(o.PolicyARNs, ststypes.PolicyDescriptorType{Arn: new(arn)})
	}
}
