package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/posthaste-mail/posthaste/shared/base/host"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/queue"
	"github.com/posthaste-mail/posthaste/shared/store"
)

// A notice is the message that stands for one dead letter on the dead-letter queue, whose depth raises the alarm.

const (
	// noticeTime is the part of a sweep that notices may take. With the time for counting, it fits the function's timeout.
	noticeTime = 15 * time.Second
	// hideNoticeFor hides the notice of a dead letter that remains until the next sweep. The alarm counts hidden ones too.
	hideNoticeFor = 50 * time.Second
	// noticeReaders lets one sweep get through tens of thousands.
	noticeReaders = 8
)

// ClearNotices deletes the notices of tasks that are no longer dead letters, so that the alarm on their queue clears.
func (s Sweeper) ClearNotices(ctx context.Context) error {
	depth, err := s.DeadLetters.Depth(ctx)
	if err != nil || depth == 0 {
		return err
	}
	stop := s.Host.Now().Add(noticeTime)
	return host.ForEach(s.Host, min(noticeReaders, 1+depth/100), func(int) error {
		for s.Host.Now().Before(stop) {
			notices, err := s.DeadLetters.Receive(ctx, hideNoticeFor)
			if err != nil || len(notices) == 0 {
				return err
			}
			if err := s.deleteSettled(ctx, notices); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s Sweeper) deleteSettled(ctx context.Context, notices []queue.Received) error {
	var ids []string
	for _, notice := range notices {
		if named, err := queue.Read(notice.Body); err == nil && !slices.Contains(ids, named.ID) {
			ids = append(ids, named.ID)
		}
	}
	found, err := s.Tasks.GetMany(ctx, ids)
	if err != nil {
		return err
	}
	now := s.Host.Now()
	settled := slices.DeleteFunc(notices, func(notice queue.Received) bool {
		named, err := queue.Read(notice.Body)
		return errors.Is(err, store.ErrNewerFormat) || slices.ContainsFunc(found, func(t *task.Task) bool { return err == nil && t.ID == named.ID && t.DeadLetter(now) })
	})
	if len(settled) == 0 {
		return nil
	}
	return s.DeadLetters.Delete(ctx, settled...)
}
