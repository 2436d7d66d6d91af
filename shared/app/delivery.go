package app

import (
	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/mail/task"
	"github.com/posthaste-mail/posthaste/shared/service/challenge/code"
	"github.com/posthaste-mail/posthaste/shared/service/delivery"
	"github.com/posthaste-mail/posthaste/shared/service/feedback"
	"github.com/posthaste-mail/posthaste/shared/service/suppression"
)

func (a *App) Sender() *delivery.Sender {
	fillCode := func(_ *task.Task, m message.Message) (message.Message, error) { return code.Fill(a.Ring, m), nil }
	return &delivery.Sender{
		Tasks: a.Tasks(), Bodies: a.Bodies(), Settings: a.Settings,
		Router: a.Router(), Waker: a.Waker(), Suppressions: a.Suppressions(), DeadLetters: a.DeadLetters,
		Finishers: []delivery.Finisher{fillCode, a.Unsubscriber().Finish},
		OnChange:  []delivery.ChangeHandler{a.Reports().HandleChange, a.Announcer().Announce},
		Host:      a.Host, Metrics: a.Metrics, Log: a.Log,
	}
}

func (a *App) Feedback() feedback.Service {
	return feedback.Service{Tasks: a.Tasks(), Suppress: a.Suppressions().Learn, Host: a.Host}
}

func (a *App) Suppressions() suppression.List {
	return suppression.List{Store: a.Store, Tasks: a.Tasks(), Host: a.Host, Providers: a.Providers, Project: a.project}
}

func (a *App) Unsubscriber() suppression.Unsubscriber {
	return suppression.Unsubscriber{List: a.Suppressions(), Ring: a.Ring, Settings: a.Settings, APIURL: a.PublicURL}
}
