package awssim

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
)

func init() {
	handle(getCallerIdentity)
	handle(assumeRole)
}

func (r *request) caller() string {
	return cmp.Or(r.account.Sessions[r.accessKey], iamARN("user", "/", "sandbox"))
}

func getCallerIdentity(r *request, _ *sts.GetCallerIdentityInput) (*sts.GetCallerIdentityOutput, error) {
	return &sts.GetCallerIdentityOutput{Account: new(AccountID), Arn: new(r.caller()), UserId: new("sandbox")}, nil
}

var sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)

// assumeRole finds the role by name, whatever account its ARN names, and does not read its trust policy.
func assumeRole(r *request, in *sts.AssumeRoleInput) (*sts.AssumeRoleOutput, error) {
	role, session, seconds := path.Base(value(in.RoleArn)), value(in.RoleSessionName), cmp.Or(value(in.DurationSeconds), 3600)
	switch {
	case !sessionName.MatchString(session) || seconds < 900 || seconds > 43200:
		return nil, validationError("A session needs a plain name of 2 to 64 characters, and a duration from 900 to 43200 seconds")
	case r.account.Roles[role] == nil:
		return nil, refuse("AccessDenied", "User: %s is not authorized to perform: sts:AssumeRole on resource: %s", r.caller(), value(in.RoleArn))
	}
	key := "SANDBOX" + strings.ToUpper(digest(role)[:13])
	arn := "arn:aws:sts::" + AccountID + ":assumed-role/" + role + "/" + session
	put(&r.account.Sessions, key, arn)
	return &sts.AssumeRoleOutput{
		AssumedRoleUser: &ststypes.AssumedRoleUser{Arn: &arn, AssumedRoleId: new(key + ":" + session)},
		Credentials: &ststypes.Credentials{
			AccessKeyId: &key, SecretAccessKey: new("sandbox"), SessionToken: new("sandbox"), Expiration: new(r.now.Add(time.Duration(seconds) * time.Second)),
		},
	}, nil
}
