package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARuleIsTriedOnASample(t *testing.T) {
	dir := newFolder(t, "posthaste.yaml", `rules: [{type: verification, match: {from: "login@*", subject: "*验证码*"}}, {type: bulk, match: {tag: "kind: news"}}]`,
		"code.eml", "From: Shop <login@shop.example>\nSubject: =?utf-8?b?6aqM6K+B56CB?=\n\n482913",
		"named.eml", "From: login@shop.example\nPosthaste-Type: billing\nSubject: 验证码\n\nHello")

	out, _ := invoke(t, 0, "rules", "test", dir, "--file", filepath.Join(dir, "code.eml"), "--expect", "verification")
	assert.Contains(t, out, `rule 1: from "login@*", subject "*验证码*"`)
	invoke(t, 0, "rules", "test", dir, "--file", filepath.Join(dir, "named.eml"), "--expect", "billing")
	out, _ = invoke(t, 0, "rules", "test", dir, "--tag", "kind=news", "--key-type", "recovery", "--expect", "bulk")
	assert.Regexp(t, `Secret +true`, out)

	out, refusal := invoke(t, 1, "rules", "test", dir, "--subject", "验证码", "--expect", "verification")
	assert.Contains(t, out, "default_type")
	assert.Contains(t, refusal, "gets the type receipt")
	_, refusal = invoke(t, 1, "rules", "test", dir)
	assert.Contains(t, refusal, "--file")
}

func TestEachProjectsRulesCanBeTried(t *testing.T) {
	dir := newFolder(t, "posthaste.yaml", `
rules: [{type: billing, match: {subject: "*"}}]
projects: {shop: {rules: [{type: verification, match: {subject: "*验证码*"}}]}}`)

	invoke(t, 0, "rules", "test", dir, "--subject", "验证码", "--project", "default", "--expect", "billing")
	invoke(t, 0, "rules", "test", dir, "--subject", "Hello", "--project", "shop", "--expect", "receipt")
	_, refusal := invoke(t, 1, "rules", "test", dir, "--subject", "Hello", "--project", "shpo")
	assert.Contains(t, refusal, "one of [default shop]")
	t.Setenv("POSTHASTE_PROJECT", "shop")
	invoke(t, 0, "rules", "test", dir, "--subject", "=?utf-8?b?6aqM6K+B56CB?=", "--expect", "verification")
}

func TestASavedMailIsReadOrRefused(t *testing.T) {
	const mail = "From: login@shop.example\r\nSubject: Sign in\r\n\r\n482913"
	try := func(status int, saved string) (refusal string) {
		dir := newFolder(t, "posthaste.yaml", `rules: [{type: verification, match: {subject: "sign in"}}]`, "saved", saved)
		_, refusal = invoke(t, status, "rules", "test", dir, "--file", filepath.Join(dir, "saved"), "--from", "app@example.com", "--expect", "verification")
		return refusal
	}
	for _, start := range []string{"\r\n", "\uFEFF\n  ", "From - Mon Jan 04 10:00:00 2027\r\nX-Mozilla-Status: 0001\r\n"} {
		try(0, start+mail)
	}
	for format, saved := range map[string]string{"emlx": "54\n" + mail, "msg": "\xd0\xcf\x11\xe0\x00", "UTF-16": "\xff\xfeF\x00r\x00o\x00m\x00:\x00", "body": "Code: 482913"} {
		assert.Contains(t, try(1, saved), "does not start with an email's headers", format)
	}
}
