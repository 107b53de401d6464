package awssim

import "time"

// bucket is EC2's token bucket for one action in one region.
type bucket struct {
	tokens float64
	filled time.Time
}

func requestLimit(call Call) (size, perSecond float64) {
	switch call.Action {
	case "RunInstances", "StartInstances":
		return 5, 2
	case "CreateNatGateway", "DeleteNatGateway":
		return 10, 1
	case "CreateTags", "DeleteTags":
		return 100, 10
	case "TerminateInstances":
		return 100, 5
	}
	if call.IsWrite() {
		return 50, 5
	}
	return 100, 20
}

// throttles takes a token for the call, or says that there is none.
func (c *Cloud) throttles(call Call, now time.Time) bool {
	if !c.settings.throttling || call.Service != "ec2" {
		return false
	}
	size, perSecond := requestLimit(call)
	key := call.Region + "/" + call.Action
	b := c.buckets[key]
	if b == nil {
		b = &bucket{tokens: size, filled: now}
		c.buckets[key] = b
	}
	b.tokens, b.filled = min(size, b.tokens+now.Sub(b.filled).Seconds()*perSecond), now
	// A client that paces itself exactly must not lose to rounding.
	const rounding = 1e-6
	if b.tokens < 1-rounding {
		return true
	}
	b.tokens--
	return false
}
