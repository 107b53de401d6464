package awssim

import (
	"slices"
	"strings"
	"time"
)

// Call is one attempt at an operation. A retry is another Call.
type Call struct {
	// Service is ec2, elb, elbv2, secretsmanager, iam, sts, eks, ecr or inspector2.
	Service   string
	Action    string
	Region    string
	AccessKey string
	// Input is the SDK's input, such as *ec2.CreateVpcInput.
	Input any
	Time  time.Time
	// Err is what the caller was told. It is only set in the call log.
	Err error
}

func (c Call) String() string { return c.Service + ":" + c.Action }

// Is says whether the call is the named action: "CreateVpc", "elbv2:DescribeTags", or "*" for any.
func (c Call) Is(action string) bool {
	return action == c.Action || action == c.String() || action == "*"
}

// IsWrite says whether the action changes resources.
func (c Call) IsWrite() bool {
	return !slices.ContainsFunc([]string{"Describe", "Get", "List", "BatchGet", "AssumeRole"},
		func(prefix string) bool { return strings.HasPrefix(c.Action, prefix) })
}

// Counts sums up the call log.
type Counts struct {
	Reads, Writes int
	// Failed counts the reads and writes that ended in an error.
	Failed int
}

// maxLoggedCalls bounds the memory of a test that simulates days.
const maxLoggedCalls = 200_000

func (c *Cloud) record(call Call, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.settings.unlogged {
		return
	}
	if len(c.calls) == maxLoggedCalls {
		c.calls = slices.Delete(c.calls, 0, maxLoggedCalls/2)
	}
	call.Err = err
	c.calls = append(c.calls, call)
}

// Calls lists the finished calls of the named actions, or of all, since the last ResetCalls.
func (c *Cloud) Calls(actions ...string) []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.calls), func(call Call) bool {
		return len(actions) > 0 && !slices.ContainsFunc(actions, call.Is)
	})
}

// Writes lists the calls that tried to change something.
func (c *Cloud) Writes() []Call {
	return slices.DeleteFunc(c.Calls(), func(call Call) bool { return !call.IsWrite() })
}

// Counts sums up Calls.
func (c *Cloud) Counts() Counts {
	var counts Counts
	for _, call := range c.Calls() {
		if call.IsWrite() {
			counts.Writes++
		} else {
			counts.Reads++
		}
		if call.Err != nil {
			counts.Failed++
		}
	}
	return counts
}

// ResetCalls empties the call log.
func (c *Cloud) ResetCalls() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = nil
}
