// An adapter whose agent is `tr`: the answer is the prompt in capitals.

/** @import { Action, Agent, Input, Launch, Outcome, Request } from "paseka:adapter/types@1.0.0" */

/**
 * What has been read so far. Each run has its own copy of the module.
 * @type {{answer: string, complaint: string, exitCode: number | undefined}}
 */
const run = { answer: "", complaint: "", exitCode: undefined };

/** @returns {Agent[]} */
function describe() {
  const shout = {
    id: "shout",
    aliases: [],
    version: "0.1.0",
    header: "tr a-z A-Z",
    binary: "tr",
    params: [],
    options: [],
    features: ["joined-prompt"],
    reserved: [],
    powers: [],
    extra: [],
  };
  return [shout];
}

/**
 * To refuse a request, throw an object with a `reason`.
 * @param {Request} request
 * @returns {Launch}
 */
function plan(request) {
  const { prompt, systemPrompt } = request;
  const text = systemPrompt ? `${systemPrompt.text}\n${prompt}` : prompt;
  return {
    args: [...request.extraArgs, "a-z", "A-Z"],
    env: [],
    files: [],
    stdin: request.command ? { tag: "empty" } : { tag: "text", val: { text, escape: "verbatim" } },
    structured: false,
    canEmitEvents: false,
    limits: [],
    before: [],
    beside: [],
    warnings: [],
    extra: [],
  };
}

/** @returns {Action[]} */
function start() {
  return [];
}

/**
 * @param {Input} input
 * @returns {Action[]}
 */
function feed(input) {
  if (input.tag === "stdout") {
    run.answer += input.val;
    return [{ tag: "message", val: { tag: "text", val: input.val } }];
  }
  if (input.tag === "stderr") run.complaint ||= input.val.split("\n")[0];
  if (input.tag === "exit") run.exitCode = input.val.code;
  return [];
}

/** @returns {Outcome} */
function finish() {
  const isCompleted = run.exitCode === 0;
  return {
    status: isCompleted ? "completed" : "failed",
    text: run.answer.trim(),
    error: isCompleted ? undefined : run.complaint || "tr did not exit with 0",
    resume: "not-rejected",
    relaunch: false,
    forgetSession: false,
    extra: [],
  };
}

export const guest = { describe, plan, start, feed, finish };
