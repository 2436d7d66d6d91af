package mailing

import (
	"fmt"
	"math"
	"time"
)

const day = 24 * time.Hour

// Capacity is what a provider can send in one lane.
type Capacity struct {
	Rate float64 // recipients a second
	// PerDay is the lane's share of the 24-hour quota, and Left what remains of it. A PerDay of zero means no quota.
	PerDay, Left int64
}

// Shortfall explains why not all of n mails may leave within the deadline, or is empty.
// It assumes that no quota comes free during the first day, and that no other mail is sent.
func (c Capacity) Shortfall(n int, deadline time.Duration) string {
	byRate, byQuota := int64(c.Rate*deadline.Seconds()), int64(math.MaxInt64)
	if c.PerDay > 0 {
		byQuota = c.Left + c.PerDay*int64((deadline-1)/day)
	}
	const consequence = "The rest may expire unsent. Allow more time with --expires-in (up to 7d), split the list, or have the provider raise the limit."
	switch hours := deadline.Hours(); {
	case int64(n) <= min(byRate, byQuota):
		return ""
	case byQuota <= byRate:
		return fmt.Sprintf("The quota has room for %d of these %d emails before their deadline in %.3g h. %s", byQuota, n, hours, consequence)
	default:
		return fmt.Sprintf("At %g a second, only %d of these %d emails can leave before their deadline in %.3g h. %s", c.Rate, byRate, n, hours, consequence)
	}
}
