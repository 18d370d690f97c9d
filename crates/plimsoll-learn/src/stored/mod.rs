//! The forms in which fitted models are saved, which are types apart from the solvers' own.

pub mod v1;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::LearnError;

/// Something that can be saved.
pub trait Storable: Sized {
    /// What a file holds.
    type Stored: Serialize + DeserializeOwned;

    /// Its stored form.
    fn store(&self) -> Self::Stored;

    /// What was stored, unless its parts do not fit together.
    fn restore(stored: Self::Stored) -> Result<Self, LearnError>;
}

/// Declares stored types, each with both conversions to the type that follows `for`.
///
/// A field is `"key in the file": StoredType = field`, and a variant is `"key in the file" => Variant`. A field or
/// variant that is added, renamed or retyped in a solver therefore fails to compile here, and the key stays.
/// Fields after `skip` are not saved, and start from their defaults. `type` stores a wrapper as its one field.
#[macro_export]
macro_rules! stored {
    () => {};
    (struct $name:ident $(<$part:ident>)? for $live:ty { $($key:literal: $kind:ty = $field:ident),+ $(,)? }
     $(skip $skipped:ident)?; $($rest:tt)*) => {
        #[allow(missing_docs, unreachable_pub)]
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        pub struct $name $(<$part>)? { $(#[serde(rename = $key)] $field: $kind),+ }

        impl $(<$part: Storable>)? Storable for $live {
            type Stored = $name $(<$part::Stored>)?;

            fn store(&self) -> Self::Stored {
                $name { $($field: self.$field.store()),+ }
            }

            fn restore(stored: Self::Stored) -> Result<Self, $crate::LearnError> {
                Ok(Self { $($field: Storable::restore(stored.$field)?,)+ $($skipped: Default::default())? })
            }
        }
        $crate::stored! { $($rest)* }
    };
    (enum $name:ident for $live:ty {
        $($key:literal => $variant:ident $(($($item:ident: $item_kind:ty),+))?
          $({ $($field_key:literal: $kind:ty = $field:ident),+ })?),+ $(,)?
     }; $($rest:tt)*) => {
        #[allow(missing_docs, unreachable_pub)]
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $key)]
              $variant $(($($item_kind),+))? $({ $(#[serde(rename = $field_key)] $field: $kind),+ })?),+
        }

        impl Storable for $live {
            type Stored = $name;

            fn store(&self) -> $name {
                match self {
                    $(Self::$variant $(($($item),+))? $({ $($field),+ })? =>
                        $name::$variant $(($($item.store()),+))? $({ $($field: $field.store()),+ })?),+
                }
            }

            fn restore(stored: $name) -> Result<Self, $crate::LearnError> {
                Ok(match stored {
                    $($name::$variant $(($($item),+))? $({ $($field),+ })? => Self::$variant
                        $(($(Storable::restore($item)?),+))? $({ $($field: Storable::restore($field)?),+ })?),+
                })
            }
        }
        $crate::stored! { $($rest)* }
    };
    (type $live:ty: $kind:ty = $field:tt; $($rest:tt)*) => {
        impl Storable for $live {
            type Stored = $kind;

            fn store(&self) -> $kind {
                self.$field.store()
            }

            #[allow(clippy::init_numbered_fields)]
            fn restore(stored: $kind) -> Result<Self, $crate::LearnError> {
                Ok(Self { $field: Storable::restore(stored)? })
            }
        }
        $crate::stored! { $($rest)* }
    };
}

macro_rules! stored_as_they_are {
    ($($kind:ty),+) => {$(
        impl Storable for $kind {
            type Stored = Self;

            fn store(&self) -> Self {
                self.to_owned()
            }

            fn restore(stored: Self) -> Result<Self, LearnError> {
                Ok(stored)
            }
        }
    )+};
}
stored_as_they_are!(bool, u8, usize, f64, String, (usize, usize), (f64, f64));

impl<T: Storable> Storable for Box<T> {
    type Stored = Box<T::Stored>;

    fn store(&self) -> Self::Stored {
        Box::new(T::store(self))
    }

    fn restore(stored: Self::Stored) -> Result<Self, LearnError> {
        T::restore(*stored).map(Box::new)
    }
}

impl<T: Storable> Storable for Vec<T> {
    type Stored = Vec<T::Stored>;

    fn store(&self) -> Self::Stored {
        self.iter().map(T::store).collect()
    }

    fn restore(stored: Self::Stored) -> Result<Self, LearnError> {
        stored.into_iter().map(T::restore).collect()
    }
}

impl<T: Storable> Storable for Option<T> {
    type Stored = Option<T::Stored>;

    fn store(&self) -> Self::Stored {
        self.as_ref().map(T::store)
    }

    fn restore(stored: Self::Stored) -> Result<Self, LearnError> {
        stored.map(T::restore).transpose()
    }
}
