// Buttons, choices and dialogs.

import { type ReactNode, useEffect, useId, useRef } from "react";
import { type Action, useAction } from "../api/hooks.ts";
import { Problem } from "./basics.tsx";

interface ButtonProps {
  onPress: () => void;
  /** It keeps the keyboard's focus, which a disabled button would lose. */
  isOff?: boolean;
  look?: "primary" | "danger";
  children: ReactNode;
}

export function Button({ onPress, isOff, look, children }: ButtonProps): ReactNode {
  return (
    <button type="button" className={look} aria-disabled={isOff} onClick={() => !isOff && onPress()}>
      {children}
    </button>
  );
}

/** It does its work once for a double click, and shows a refusal beside itself. */
export function ActionButton(props: {
  work: () => Promise<unknown>;
  look?: "primary" | "danger";
  children: ReactNode;
}): ReactNode {
  const action = useAction();
  return (
    <>
      <button
        type="button"
        className={props.look}
        aria-disabled={action.isBusy}
        onClick={(event) => event.detail < 2 && action.run(props.work)}
      >
        {props.children}
      </button>
      <Problem of={action.refusal} />
    </>
  );
}

export function Submit(props: {
  action: Action;
  look?: "primary" | "danger";
  children: ReactNode;
}): ReactNode {
  return (
    <button
      type="submit"
      className={props.look ?? "primary"}
      aria-disabled={props.action.isBusy}
      onClick={(event) => event.detail > 1 && event.preventDefault()}
    >
      {props.children}
    </button>
  );
}

/** Ctrl+Enter in any of its fields sends it. */
export function Form(props: { onSend: () => void; children: ReactNode }): ReactNode {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        props.onSend();
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
      }}
    >
      {props.children}
    </form>
  );
}

export interface Choice {
  value: string;
  label: string;
}

export function choicesOf(names: string[]): Choice[] {
  return names.map((name) => ({ value: name, label: name }));
}

interface SelectProps {
  label: string;
  value: string;
  choices: Choice[];
  onChange: (value: string) => void;
}

/** A value that is not among the choices is shown too, so that what is in force is never hidden. */
export function Select({ label, value, choices, onChange }: SelectProps): ReactNode {
  const isOffered = choices.some((choice) => choice.value === value);
  const all = isOffered ? choices : [...choices, { value, label: value }];
  return (
    <label className="field">
      <span>{label}</span>
      <select name={label.toLowerCase()} value={value} onChange={(event) => onChange(event.target.value)}>
        {all.map((choice) => (
          <option key={choice.value} value={choice.value}>
            {choice.label}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Checkbox(props: {
  label: string;
  isOn: boolean;
  onChange: (isOn: boolean) => void;
}): ReactNode {
  return (
    <label className="field">
      <input
        type="checkbox"
        checked={props.isOn}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      <span>{props.label}</span>
    </label>
  );
}

interface TextBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  rows?: number;
}

export function TextBox({ label, value, onChange, rows = 3 }: TextBoxProps): ReactNode {
  return (
    <textarea
      aria-label={label}
      placeholder={label}
      rows={rows}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

interface DialogProps {
  title: string;
  /** The label of the button that goes ahead. */
  verb: string;
  look?: "primary" | "danger";
  action: Action;
  onSend: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** It is open for as long as it is rendered, and closes once its work has succeeded. */
export function Dialog({ title, verb, look, action, onSend, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => dialog.current?.showModal(), []);

  async function send(): Promise<void> {
    await onSend();
    dialog.current?.close();
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <Form onSend={() => action.run(send)}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <Problem of={action.refusal} />
        <div className="row end">
          <Button onPress={() => dialog.current?.close()}>Close</Button>
          <Submit action={action} look={look}>
            {verb}
          </Submit>
        </div>
      </Form>
    </dialog>
  );
}

interface PagerProps {
  /** Counted from 1. */
  page: number;
  pageSize: number;
  total: number;
  onChange: (page: number) => void;
}

export function Pager({ page, pageSize, total, onChange }: PagerProps): ReactNode {
  const lastPage = Math.max(1, Math.ceil(total / pageSize));
  if (lastPage === 1 && page === 1) return null;
  return (
    <nav className="pager" aria-label="Pages">
      <Button isOff={page === 1} onPress={() => onChange(1)}>
        First
      </Button>
      <Button isOff={page === 1} onPress={() => onChange(Math.min(page - 1, lastPage))}>
        Previous
      </Button>
      <span className="muted">
        Page {page} of {lastPage}
      </span>
      <Button isOff={page >= lastPage} onPress={() => onChange(page + 1)}>
        Next
      </Button>
      <Button isOff={page === lastPage} onPress={() => onChange(lastPage)}>
        Last
      </Button>
    </nav>
  );
}
